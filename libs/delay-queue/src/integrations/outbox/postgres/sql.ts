// PostgreSQL's words, and the statements that run in the app's transaction.
import type { Guard, Phrases, Statement, Tables, Work } from '../database/dialect.js';

/** An ORM would take `$` or `?` for a parameter even between quotes, so they go as escapes. */
export function quoted(name: string): string {
  const text = name.replaceAll('"', '""');
  const escaped = text.replace(/[$?\\]/g, (char) => `\\00${char.charCodeAt(0).toString(16)}`);
  return escaped === text ? `"${text}"` : `U&"${escaped}"`;
}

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

/** A transaction has an id once it has written or asked for one. A lone statement starts without. */
const TICKET = `concat(txid_current(), ' ', ${phrases.place})`;
export const askTicket: Statement = { text: `SELECT ${TICKET}`, values: [] };

const fromBase64 = (options: string, payload: string) =>
  `convert_from(decode(${options}, 'base64'), 'UTF8'), decode(${payload}, 'base64')`;

export function writing(
  tables: Tables,
  work: Work,
  { place, ticket }: Guard,
  channel: string,
): Statement {
  const values: Statement['values'] = [];
  const $ = (value: string | number | null) =>
    `$${values.push(value === null ? null : String(value))}`;
  let guard = `${phrases.place} = ${$(place)}`;
  if (ticket !== true)
    guard += ` AND txid_current_if_assigned() ${ticket ? `= ${$(ticket)}::text::bigint` : 'IS NOT NULL'}`;
  const answering = (insert: string, written: string, otherwise = '') => ({
    text: `WITH written AS (${insert} RETURNING 1) SELECT CASE WHEN EXISTS (SELECT FROM written)
      THEN ${written} ${otherwise} ELSE ${TICKET} END`,
    values,
  });

  if ('seenId' in work) {
    const nowUs =
      work.nowUs === undefined ? micros('clock_timestamp()') : `${$(work.nowUs)}::text::bigint`;
    return answering(
      `INSERT INTO ${tables.seen} AS seen SELECT ${$(work.prefix)}, ${$(work.seenId)}, ${nowUs} + ${$(work.ttlUs)}::text::bigint
      WHERE ${guard} ON CONFLICT (prefix, id) DO UPDATE SET expires_us = excluded.expires_us WHERE seen.expires_us <= ${nowUs}`,
      "'written'",
      `WHEN ${guard} THEN 'known'`,
    );
  }
  const { prefix, topic, kind, items, notifies } = work;
  const [id, options, payload] = items[0]!;
  const rows =
    items.length === 1
      ? `${$(id)}, ${fromBase64($(options), $(payload))} WHERE ${guard}`
      : `item->>0, ${fromBase64('item->>1', 'item->>2')} FROM json_array_elements(${$(JSON.stringify(items))}::text::json)
        WITH ORDINALITY AS items (item, place) WHERE ${guard} ORDER BY place`;
  return answering(
    `INSERT INTO ${tables.rows} (prefix, topic, kind, id, options, payload) SELECT ${$(prefix)}, ${$(topic)}, ${$(kind)}, ${rows}`,
    notifies ? `concat('written', pg_notify('${channel}', ''))` : "'written'",
  );
}
