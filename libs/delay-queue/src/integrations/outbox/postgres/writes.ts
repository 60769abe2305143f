// The statements that run in the app's transaction.
import type { Guard, Query, Statement, Work } from '../database/dialect.js';
import { namesOf, type TableName } from '../database/names.js';
import { hashedName, phrases, quoted } from './sql.js';

/** For one row, for a list of them, and for an id that is to be remembered. */
export type Texts = Record<'one' | 'list' | 'seen', string>;

/** A transaction has an id once it has written or asked for one. A lone statement starts without. */
const TICKET = `concat(txid_current(), ' ', ${phrases.place})`;
export const askTicket: Statement = { text: `SELECT ${TICKET}`, values: [] };

const GUARD = `${phrases.place} = $1 AND concat(txid_current_if_assigned()) LIKE $2`;

const answering = (insert: string, written: string, otherwise = '') =>
  `WITH written AS (${insert} RETURNING 1)
    SELECT CASE WHEN EXISTS (SELECT FROM written) THEN ${written} ${otherwise} ELSE ${TICKET} END`;

function textsOf(table: TableName): Texts {
  const { rows, seen } = namesOf(table, quoted);
  const insert = (id: string, options: string, payload: string, rest: string) =>
    answering(
      `INSERT INTO ${rows} (prefix, topic, kind, id, options, payload) SELECT $3, $4, $5, ${id},
      convert_from(decode(${options}, 'base64'), 'UTF8'), decode(${payload}, 'base64') ${rest}`,
      "concat('written', CASE WHEN $6 <> '' THEN pg_notify($6, '')::text END)",
    );
  const items = 'json_array_elements($7::text::json) WITH ORDINALITY AS items (item, place)';
  const nowUs = `coalesce($6::text::bigint, ${phrases.micros('clock_timestamp()')})`;
  return {
    one: insert('$7', '$8', '$9', `WHERE ${GUARD}`),
    list: insert('item->>0', 'item->>1', 'item->>2', `FROM ${items} WHERE ${GUARD} ORDER BY place`),
    seen: answering(
      `INSERT INTO ${seen} AS seen SELECT $3, $4, ${nowUs} + $5::text::bigint WHERE ${GUARD}
      ON CONFLICT (prefix, id) DO UPDATE SET expires_us = excluded.expires_us WHERE seen.expires_us <= ${nowUs}`,
      "'written'",
      `WHEN ${GUARD} THEN 'known'`,
    ),
  };
}

/**
 * Planning one of these takes longer than running it, and the server keeps a function's plans whatever
 * the library or the pooler. Each is named after its statement, so one that is found does just that.
 */
export function functionsOf(table: TableName) {
  // A function would look for such a table on its caller's search path.
  if (table.schema === undefined) return [];
  const { schema } = table;
  return (['one', 'seen'] as const).map((kind) => {
    const text = textsOf(table)[kind];
    const name = hashedName(text);
    const parameters = [...new Set(text.match(/\$\d/g))].sort();
    const inSchema = `${quoted(schema)}.${name}`;
    return {
      kind,
      name,
      call: `SELECT ${inSchema}(${parameters.join()})`,
      create: `CREATE OR REPLACE FUNCTION ${inSchema}(${parameters.map(() => 'text').join()}) RETURNS text
  LANGUAGE plpgsql AS ${phrases.text(`DECLARE answer text; BEGIN ${text} INTO answer; RETURN answer; END`)};\n`,
    };
  });
}

/** Uses the functions that are there, or that it may create. The statements work without them. */
export async function findTexts(
  query: Query,
  table: TableName,
  mayCreate: boolean,
): Promise<Texts> {
  const texts = textsOf(table);
  for (const { kind, name, call, create } of functionsOf(table)) {
    const look = `SELECT FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
      WHERE nspname = ${phrases.text(table.schema!)} AND proname = '${name}' AND has_function_privilege(pg_proc.oid, 'EXECUTE')`;
    const isThere = async () => (await query(look)).rows.length > 0;
    // Another process may be quicker, or the user may lack the right.
    const isMade = () => query(create).then(isThere, isThere);
    if ((await isThere()) || (mayCreate && (await isMade()))) texts[kind] = call;
  }
  return texts;
}

export function writing(texts: Texts, work: Work, guard: Guard, channel: string): Statement {
  const head = [guard.place, guard.ticket === true ? '%' : guard.ticket || '_%', work.prefix];
  if ('seenId' in work) {
    const { seenId, ttlUs, nowUs } = work;
    return {
      text: texts.seen,
      values: [...head, seenId, String(ttlUs), nowUs?.toString() ?? null],
    };
  }
  const { topic, kind, items, notifies } = work;
  const values = [...head, topic, kind, notifies ? channel : ''];
  return items.length === 1
    ? { text: texts.one, values: [...values, ...items[0]!] }
    : { text: texts.list, values: [...values, JSON.stringify(items)] };
}
