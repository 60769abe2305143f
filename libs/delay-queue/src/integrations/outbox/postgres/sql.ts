// PostgreSQL's words.
import { createHash } from 'node:crypto';
import type { Phrases } from '../database/dialect.js';

/** An ORM would take `$` or `?` for a parameter even between quotes, so they go as escapes. */
export function quoted(name: string): string {
  const text = name.replaceAll('"', '""');
  const escaped = text.replace(/[$?\\]/g, (char) => `\\00${char.charCodeAt(0).toString(16)}`);
  return escaped === text ? `"${text}"` : `U&"${escaped}"`;
}

/** A name that stands for any text, and needs no quotes. */
export const hashedName = (text: string) =>
  `delay_queue_${createHash('sha256').update(text).digest('hex').slice(0, 16)}`;

const micros = (time: string) => `(date_part('epoch', ${time}) * 1000000)::bigint`;

export const phrases: Phrases = {
  text: (value) => `E'${value.replace(/['\\]/g, '$&$&').replaceAll('\0', '')}'`,
  time: (seconds) =>
    seconds ? `clock_timestamp() + interval '${seconds} seconds'` : 'clock_timestamp()',
  micros,
  payload: "encode(payload, 'base64')",
  place: "concat(date_part('epoch', pg_postmaster_start_time())::numeric, current_database())",
  shareLock: 'FOR SHARE',
  orIgnore: 'ON CONFLICT DO NOTHING',
  deleteSome: (table, column, values) =>
    `DELETE FROM ${table} WHERE ${column} IN (${values.map(phrases.text).join()})`,
  isBackendGone: 'backend IS NOT NULL AND backend NOT IN (SELECT pid FROM pg_stat_activity)',
};
