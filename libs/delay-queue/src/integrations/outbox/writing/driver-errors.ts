// What becomes of an error from the app's own driver.
import { InvalidArgumentError } from '../../../values/errors.js';
import type { Dialect, Statement } from '../database/dialect.js';

/** Where drivers keep a failed statement or its values, and PostgreSQL the row that it refused. */
const VALUE_FIELDS = ['parameters', 'params', 'bindings', 'sql', 'detail', 'where'];
const TEXT_FIELDS = ['message', 'stack', 'sqlMessage', 'originalMessage', 'text', 'query'];
const INNER_FIELDS = ['cause', 'driverError', 'meta', 'driverAdapterError', 'original', 'parent'];
const CODE_FIELDS = ['code', 'errno', 'originalCode'];
/** The error with which each database refuses the other's SQL. */
const OTHERS = {
  PostgreSQL: { name: 'MySQL', syntaxError: '1064' },
  MySQL: { name: 'PostgreSQL', syntaxError: '42601' },
};
/** No such table, schema, function, procedure or database. */
const NOT_THERE = ['42P01', '3F000', '42883', '1305', '1049'];
const BASE64 = /[A-Za-z0-9+/]+=*/g;
/** A driver may cut a value short, so a secret is known by its start. */
const START_CHARS = 8;

type Fields = Record<string, unknown>;

export const anotherDatabase = (or = '') =>
  new InvalidArgumentError(
    `\`tx\` is on another database than the outbox's${or}, so no relay would find the write. ` +
      'Use a transaction on the database that DelayQueueOutboxModule was given.',
  );

/** The error, and those that it wraps. */
function layersOf(error: unknown): Set<Fields> {
  const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;
  const layers = new Set([error].filter(isObject));
  for (const layer of layers)
    for (const name of INNER_FIELDS) if (isObject(layer[name])) layers.add(layer[name]);
  return layers;
}

/**
 * Takes `secrets`, which are in base64, out of it. It stays the same object, since an app that retries
 * a serialization failure looks at its class and its code.
 */
export function presentable(
  error: unknown,
  dialect: Dialect['name'],
  secrets: Statement['values'],
): unknown {
  const starts = new Set(secrets.map((secret) => secret?.slice(0, START_CHARS)));
  const hide = (run: string) => (starts.has(run.slice(0, START_CHARS)) ? '…' : run);
  const other = OTHERS[dialect];
  const layers = [...layersOf(error)];
  const codes = layers.flatMap((layer) => CODE_FIELDS.map((name) => String(layer[name])));
  if (codes.includes(other.syntaxError)) {
    return new InvalidArgumentError(
      `\`tx\` is a transaction of ${other.name}'s, and the outbox is on ${dialect}.`,
    );
  }
  if (codes.some((code) => NOT_THERE.includes(code)))
    return anotherDatabase(', or its tables are gone');

  // MikroORM copies it into its message.
  const detail = layers.map((layer) => layer.detail).find((text) => typeof text === 'string');
  const clean = (text: string) =>
    (detail ? text.replaceAll(detail, '…') : text).replace(BASE64, hide);
  for (const layer of layers) {
    for (const name of TEXT_FIELDS) {
      const text = layer[name];
      if (typeof text === 'string') Reflect.set(layer, name, clean(text));
    }
    for (const name of VALUE_FIELDS) Reflect.deleteProperty(layer, name);
  }
  return error;
}
