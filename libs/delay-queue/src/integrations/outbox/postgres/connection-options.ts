import pg from 'pg';
import { kindOf } from '../../../values/arguments.js';
import { InvalidArgumentError } from '../../../values/errors.js';
import { errorText } from '../../../values/log.js';

/** A connection that is silent for this long is replaced. */
const TIMEOUT_MS = 10_000;
/** Every column comes as text, whatever parsers the app has given `pg`. */
const AS_TEXT = { getTypeParser: () => (text: string) => text };
/** Those of a client, and of ORMs' options. `pg` would ignore them, and connect to localhost. */
const FOREIGN_KEYS = ['query', 'url', 'username', 'connection'];

/** No error quotes the value, nor keeps a cause that does: it may hold a password. */
export function readPostgres(value: unknown): pg.ClientConfig {
  const isUrl = value == null || ['String', 'URL'].includes(kindOf(value));
  const given = (isUrl ? { connectionString: value } : value) as pg.ClientConfig;
  if (kindOf(given) !== 'Object' || FOREIGN_KEYS.some((key) => key in given)) {
    throw new InvalidArgumentError(
      '`postgres` must be a URL or the options of a `pg` client, such as { connectionString, ssl } or ' +
        '{ host, user, password }. The relay makes its own connection, so it takes no pool or client.',
    );
  }
  const url = String(given.connectionString ?? '').trim() || undefined;
  if (!url && 'connectionString' in given && !given.host) {
    throw new InvalidArgumentError('`postgres` has an empty URL. Is its environment variable set?');
  }
  const config = {
    fallback_application_name: 'nestjs-delay-queue',
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
    ...given,
    // A pool's options hide it from copying.
    password: given.password,
    connectionString: url,
    types: AS_TEXT as pg.CustomTypesConfig,
  };
  if (url && !isSoundUrl(url)) throw new InvalidArgumentError(BAD_URL);
  try {
    new pg.Client(config);
  } catch (error) {
    const isFile = (error as NodeJS.ErrnoException).path !== undefined;
    throw new InvalidArgumentError(isFile ? `\`postgres\`: ${errorText(error)}` : BAD_URL);
  }
  return config;
}

/** `pg` reads almost any text as some address. A # / or ? in a password leaves its @ after the host. */
function isSoundUrl(url: string): boolean {
  const afterHost = /^(?:postgres|postgresql|pg):\/\/[^/?#]*(.*)/i.exec(url)?.[1];
  if (afterHost === undefined) return /^(\/|socket:)/.test(url);
  return !/#|^\/[^?]*@|^\?.*@/.test(afterHost);
}

const BAD_URL =
  '`postgres` must look like postgres://user:password@host:5432/database, without quotes. ' +
  'Percent-encode any # / ? in the password.';
