import { type Cluster, Redis, type RedisOptions } from 'ioredis';
import { InvalidArgumentError } from '../../../values/errors.js';

/** Where Redis is: a URL, ioredis options, or a client whose settings are copied. */
export type RedisSource = string | RedisOptions | Redis | Cluster;

/** A client that serves only as a pattern for connections: it is never connected or changed. */
export type Template = Redis | Cluster;

export function isCluster(template: Template): template is Cluster {
  return template.isCluster;
}

function fromUrl(text: string): Redis {
  // Neither error quotes the URL, nor keeps a cause that does: it may hold a password.
  const url = text.trim().replace(/^rediss?:/i, (scheme) => scheme.toLowerCase());
  if (/^(?!rediss?:)[\w+'"-]+:\/\//.test(url) || /[#/?].*@/.test(url.replace(/^.*?\/\//, ''))) {
    throw new InvalidArgumentError(
      '`redis` must look like redis://user:password@host:6379/0 (rediss:// for TLS), without ' +
        'quotes. Percent-encode any # / ? in the password.',
    );
  }
  try {
    return new Redis(url, { lazyConnect: true });
  } catch {
    throw new InvalidArgumentError(
      '`redis` is not a valid URL. Write redis://user:password@host:6379/0, and percent-encode the password.',
    );
  }
}

export function readTemplate(source: unknown): Template {
  if (typeof source === 'string' && source.trim()) return fromUrl(source);
  if (typeof source !== 'object' || source === null || Array.isArray(source)) {
    throw new InvalidArgumentError('`redis` must be a URL, ioredis options or an ioredis client.');
  }
  // By shape, since the app's ioredis may be another copy than ours.
  if ('duplicate' in source && 'isCluster' in source) return source as Template;
  if ('duplicate' in source || 'url' in source || 'socket' in source) {
    // ioredis would ignore these and connect to localhost.
    throw new InvalidArgumentError(
      '`redis` looks like a node-redis client or its options. Pass the URL itself, or ioredis options.',
    );
  }
  return new Redis({ ...source, lazyConnect: true });
}

export function keyPrefixOf(template: Template): string {
  const nested = isCluster(template) ? template.options.redisOptions?.keyPrefix : undefined;
  return template.options.keyPrefix || nested || '';
}

export function dbOf(template: Template): number {
  return isCluster(template) ? 0 : Number(template.options.db) || 0;
}

/** Hosts and ports for messages, with no credentials. */
export function addressOf(template: Template): string {
  if (isCluster(template)) {
    const { startupNodes } = template as unknown as { startupNodes: unknown[] };
    const nodes = startupNodes.map((node) => {
      if (typeof node === 'string') return node.replace(/^.*@|^.*\/\/|\?.*$/g, '');
      const { host = 'localhost', port = node } = node as { host?: string; port?: number };
      return `${host}:${String(port)}`;
    });
    return `${nodes.join(', ')} (Cluster)`;
  }
  const { sentinels, path, host, port } = template.options;
  if (!sentinels) return path ?? `${host}:${port}`;
  return `${sentinels.map((one) => `${one.host}:${one.port}`).join(', ')} (Sentinel)`;
}

/** Settings for every connection, a Cluster's own included. ioredis 5 ignores those it lacks. */
export const WIRE_OPTIONS = {
  protocol: 2,
  replyMapping: 'legacy',
  maintNotifications: 'disabled',
  stringNumbers: false,
  disconnectTimeout: 0,
} as const;

/** A copy of an ioredis error without the command that it carries, which holds payloads and passwords. */
export function sanitize(error: unknown): Error {
  const { message, code, name } = error as NodeJS.ErrnoException;
  const text = (message || code || 'no reason given').replace(/, with args beginning.*/s, '');
  return Object.assign(new Error(text.replace(/\p{Cc}/gu, ' ')), { name }, code && { code });
}
