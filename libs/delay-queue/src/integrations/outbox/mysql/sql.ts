// MySQL's words, and the statement that runs in the app's transaction.
import type { Guard, Phrases, Statement, Work } from '../database/dialect.js';
import { namesOf, type TableName } from '../database/names.js';
import { base64 } from '../database/rows.js';

export const quoted = (name: string) => `\`${name.replaceAll('`', '``')}\``;

export const NOW_US = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";

/** Each connection of an outbox holds the lock that has its own id in the name. */
export const lockOf = (id: string) => `CONCAT('delay_queue_', ${id})`;

const hex = (text: string) => Buffer.from(text).toString('hex');

export const phrases: Phrases = {
  // As bytes, so that neither a collation nor an `sql_mode` has a say.
  text: (value) => `X'${hex(value)}'`,
  time: (seconds) => `(${NOW_US} + ${seconds * 1_000_000})`,
  micros: (time) => time,
  payload: 'payload',
  place: "CAST(HEX(CONCAT_WS(' ', @@hostname, @@port, @@server_id)) AS CHAR)",
  shareLock: 'LOCK IN SHARE MODE',
  orIgnore: 'ON DUPLICATE KEY UPDATE epoch = epoch',
  // With IN, the server may scan, and would then wait for the row of every open transaction.
  deleteSome(table, column, values) {
    const [list, key] =
      column === 'seq' ? [values, 'CAST(one AS SIGNED)'] : [values.map(hex), 'UNHEX(one)'];
    return `DELETE ${table} FROM JSON_TABLE(_utf8mb4'${JSON.stringify(list)}', '$[*]' COLUMNS (one TEXT PATH '$')) AS list
      STRAIGHT_JOIN ${table} FORCE INDEX (PRIMARY) WHERE ${column} = ${key}`;
  },
  isBackendGone: `backend IS NOT NULL AND IS_USED_LOCK(${lockOf('backend')}) IS NULL`,
};

export const callOf = (table: TableName) =>
  `CALL ${namesOf(table, quoted).write}(?, ?, ?, ?, ?, ?, ?, ?)`;

/** The values are base64, digits and plain words, which no character set or `sql_mode` changes. */
export function writing(text: string, work: Work, { place, ticket }: Guard): Statement {
  const head = [place, ticket ? '1' : '0', base64(work.prefix)];
  if ('seenId' in work) {
    const { seenId, ttlUs, nowUs } = work;
    return {
      text,
      values: [...head, 'seen', null, base64(seenId), String(ttlUs), nowUs?.toString() ?? null],
    };
  }
  const items = work.items.map(([id, options, payload]) => [base64(id), options, payload]);
  const rest =
    items.length === 1 ? items[0]! : [null, null, JSON.stringify(items).replaceAll('"', '~')];
  return { text, values: [...head, work.kind, base64(work.topic), ...rest] };
}
