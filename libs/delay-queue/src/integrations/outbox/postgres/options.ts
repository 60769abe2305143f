import type { ClientConfig, CustomTypesConfig } from 'pg';
import { kindOf } from '../../../values/arguments.js';
import { TIMEOUT_MS } from '../database/dialect.js';
import {
  badUrl,
  FOREIGN_KEYS,
  isSoundUrl,
  type OptionShape,
  queryOf,
  readConnection,
} from '../database/url.js';

/** Every column comes as text, whatever parsers the app has given `pg`. */
const AS_TEXT = { getTypeParser: () => (text: string) => text };
const SHAPE: OptionShape = {
  option: 'postgres',
  urlKey: 'connectionString',
  foreignKeys: FOREIGN_KEYS,
  expected:
    'a `pg` client, such as { connectionString, ssl } or { host, user, password }. The relay makes ' +
    'its own connection, so it takes no pool or client.',
};

/** No error quotes the value, nor keeps a cause that does: it may hold a password. */
export function readPostgres(value: unknown): { config: ClientConfig; schema?: string } {
  const { given, url }: { given: ClientConfig; url: string } = readConnection(value, SHAPE);
  const isSound = /^(\/|socket:|$)/.test(url) || isSoundUrl(url, 'postgres|postgresql|pg');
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
