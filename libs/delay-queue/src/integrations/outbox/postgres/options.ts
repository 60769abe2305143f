import type { ClientConfig, CustomTypesConfig } from 'pg';
import { kindOf } from '../../../values/arguments.js';
import { InvalidArgumentError } from '../../../values/errors.js';
import { TIMEOUT_MS } from '../database/dialect.js';
import { afterHost, badUrl, emptyUrl, queryOf } from '../database/url.js';

/** Every column comes as text, whatever parsers the app has given `pg`. */
const AS_TEXT = { getTypeParser: () => (text: string) => text };
/** Those of a client, and of ORMs' options. `pg` would ignore them, and connect to localhost. */
const FOREIGN_KEYS = ['query', 'url', 'username', 'connection'];

/** No error quotes the value, nor keeps a cause that does: it may hold a password. */
export function readPostgres(value: unknown): { config: ClientConfig; schema?: string } {
  const isUrl = value == null || ['String', 'URL'].includes(kindOf(value));
  const given = (isUrl ? { connectionString: value } : value) as ClientConfig;
  if (kindOf(given) !== 'Object' || FOREIGN_KEYS.some((key) => key in given)) {
    throw new InvalidArgumentError(
      '`postgres` must be a URL or the options of a `pg` client, such as { connectionString, ssl } or ' +
        '{ host, user, password }. The relay makes its own connection, so it takes no pool or client.',
    );
  }
  const url = String(given.connectionString ?? '').trim();
  if (!url && 'connectionString' in given && !given.host) throw emptyUrl('postgres');
  const isSound =
    /^(\/|socket:|$)/.test(url) || afterHost(url, 'postgres|postgresql|pg') !== undefined;
  if (!isSound) throw badUrl('postgres');
  const config = {
    fallback_application_name: 'nestjs-delay-queue',
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
    ...given,
    // A pool's options hide it from copying.
    password: given.password,
    // `pg` would let the URL's mode replace the whole of `ssl`, and its CA with it.
    connectionString:
      (kindOf(given.ssl) === 'Object'
        ? url.replace(/(?<=[?&])sslmode=(?!disable)[^&]*/, '')
        : url) || undefined,
    types: AS_TEXT as CustomTypesConfig,
  };
  return { config, schema: queryOf(url).get('schema') || undefined };
}
