import type { ConnectionOptions } from 'mysql2';
import { InvalidArgumentError } from '../../../values/errors.js';
import { TIMEOUT_MS } from '../database/dialect.js';
import {
  badUrl,
  FOREIGN_KEYS,
  isSoundUrl,
  type OptionShape,
  queryOf,
  readConnection,
} from '../database/url.js';

const SHAPE: OptionShape = {
  option: 'mysql',
  urlKey: 'uri',
  foreignKeys: [...FOREIGN_KEYS, 'connectionString'],
  expected:
    'a `mysql2` connection, such as { uri, ssl } or { host, user, password, database }. The relay ' +
    'makes its own connection, so it takes no pool.',
};
/** How other clients ask for TLS. `mysql2` would ignore these, and connect without it. */
const ASKS_FOR_TLS = /^(ssl-?_?mode=(?!disable|prefer)|sslaccept=|ssl-?ca=|sslcert=|usessl=true)/i;

/** No error quotes the value, nor keeps a cause that does: it may hold a password. */
export function readMysql(value: unknown): ConnectionOptions {
  const { given, url: uri }: { given: ConnectionOptions; url: string } = readConnection(
    value,
    SHAPE,
  );
  if (uri && !(isSoundUrl(uri, 'mysql2?|mariadb') && URL.canParse(uri))) throw badUrl('mysql');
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
