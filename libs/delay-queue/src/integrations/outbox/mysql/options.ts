import type { ConnectionOptions } from 'mysql2';
import { kindOf } from '../../../values/arguments.js';
import { InvalidArgumentError } from '../../../values/errors.js';
import { TIMEOUT_MS } from '../database/dialect.js';
import { afterHost, badUrl, emptyUrl, queryOf } from '../database/url.js';

/** Those of a connection, and of ORMs' options. `mysql2` would ignore them, and connect to localhost. */
const FOREIGN_KEYS = ['query', 'url', 'username', 'connection', 'connectionString'];
/** How other clients ask for TLS. `mysql2` would ignore these too, and connect without it. */
const ASKS_FOR_TLS = /^(ssl-?_?mode=(?!disable|prefer)|sslaccept=|ssl-?ca=|sslcert=|usessl=true)/i;

/** No error quotes the value, nor keeps a cause that does: it may hold a password. */
export function readMysql(value: unknown): ConnectionOptions {
  const isUrl = value == null || ['String', 'URL'].includes(kindOf(value));
  const given = (isUrl ? { uri: value } : value) as ConnectionOptions;
  if (kindOf(given) !== 'Object' || FOREIGN_KEYS.some((key) => key in given)) {
    throw new InvalidArgumentError(
      '`mysql` must be a URL or the options of a `mysql2` connection, such as { uri, ssl } or ' +
        '{ host, user, password, database }. The relay makes its own connection, so it takes no pool.',
    );
  }
  const uri = String(given.uri ?? '').trim();
  if (!uri && 'uri' in given && !given.host) throw emptyUrl('mysql');
  if (uri && (afterHost(uri, 'mysql2?|mariadb') === undefined || !URL.canParse(uri)))
    throw badUrl('mysql');
  const query = queryOf(uri);
  if (
    !given.ssl &&
    !query.has('ssl') &&
    [...query].some((pair) => ASKS_FOR_TLS.test(pair.join('=')))
  ) {
    throw new InvalidArgumentError(
      '`mysql` asks for TLS in a way that `mysql2` ignores. Pass { uri, ssl: { ca } }, or `ssl: {}` for a public CA.',
    );
  }
  return {
    connectTimeout: TIMEOUT_MS,
    ...given,
    uri: uri || undefined,
    charset: 'utf8mb4',
    // Every column but the payload comes as text.
    typeCast: (field) => (field.name === 'payload' ? field.buffer() : field.string('utf8')),
  };
}
