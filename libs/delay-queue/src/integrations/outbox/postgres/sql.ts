// All of the outbox's SQL, which is PostgreSQL's.
import { refuse } from '../../../values/arguments.js';

export const DEFAULT_TABLE = 'delay_queue_outbox';
export const BATCH = { rows: 1000, bytes: 8 * 1024 * 1024 };
/** A row's key has this much of its time, since a restore or a TRUNCATE can hand a number out again. */
export const KEY_TIME_RANGE = 1_000_000_000;
/** How long a relay keeps its place after it last renewed it. */
const TERM_SECONDS = 10;

/** PostgreSQL cuts a name off at 63 bytes, and the table's starts those of its companions. */
const MAX_NAME_BYTES = 63;
const MAX_TABLE_BYTES = MAX_NAME_BYTES - '_refused'.length;
const PART = String.raw`\s*("(?:[^"]|"")+"|[^.]+?)\s*`;
const NAME = new RegExp(`^(?:${PART}\\.)?${PART}$`, 'u');

export interface TableName {
  readonly schema?: string;
  readonly name: string;
}

/** Either part may be in double quotes, as in SQL. Case is kept, with or without them. */
export function readTableName(value: unknown): TableName {
  const isText = typeof value === 'string' && /^[^\0\p{Cs}]{1,300}$/u.test(value);
  const [schema, name] = ((isText && NAME.exec(value)) || [])
    .slice(1)
    .map((part) => part?.replace(/^"(.+)"$/s, (_, text: string) => text.replaceAll('""', '"')));
  if (!name?.trim() || schema?.trim() === '') refuse('table', "'table' or 'schema.table'", value);
  if (Buffer.byteLength(name) > MAX_TABLE_BYTES || Buffer.byteLength(schema ?? '') > MAX_NAME_BYTES)
    refuse('table', `at most ${MAX_TABLE_BYTES} bytes, in a schema of ${MAX_NAME_BYTES}`, value);
  return { schema, name };
}

/** An ORM would take `$` or `?` for a parameter even between quotes, so they go as escapes. */
function quoted(name: string): string {
  const text = name.replaceAll('"', '""');
  const escaped = text.replace(/[$?\\]/g, (char) => `\\00${char.charCodeAt(0).toString(16)}`);
  return escaped === text ? `"${text}"` : `U&"${escaped}"`;
}

const micros = (time: string) => `(date_part('epoch', ${time}) * 1000000)::bigint`;
const millisSince = (time: string) => `date_part('epoch', clock_timestamp() - ${time}) * 1000`;
const NOW_US = `(SELECT ${micros('clock_timestamp()')}) AS "nowUs"`;
const TERM_END = `clock_timestamp() + interval '${TERM_SECONDS} seconds'`;

export const SQLSTATE = {
  noTable: '42P01',
  noSchema: '3F000',
  noColumn: '42703',
  readOnly: '25006',
};

/** In each statement on rows or the relay, `$1` is the prefix. */
export function statementsFor({ schema, name }: TableName) {
  const inSchema = schema === undefined ? '' : `${quoted(schema)}.`;
  const rows = inSchema + quoted(name);
  const relay = inSchema + quoted(`${name}_relay`);

  const insert = `INSERT INTO ${rows} (prefix, topic, kind, id, options, payload)`;
  const term = `SELECT 1 FROM ${relay} WHERE prefix = $1 AND epoch = $2`;
  /**
   * Gives rows only to the relay of epoch `$2`. The statistics are mostly those of an empty table, with
   * which the planner would sort the whole backlog. A limit that it cannot see makes it walk the index.
   * The plain limit around that keeps the estimate too low for JIT, which takes longer than the read.
   */
  const read = (which: string) => `
    SELECT seq, topic, kind, id, options, encode(payload, 'base64') AS payload, refusal,
      ${micros('called_at')} AS "calledAtUs", size, ${NOW_US},
      (SELECT max(seq) FROM ${rows} earlier WHERE prefix = $1 AND topic = batch.topic AND id = batch.id
        AND seq < batch.seq AND refusal IS NOT NULL) AS "behindSeq"
    FROM (
      SELECT *, sum(size) OVER (ORDER BY seq) AS bytes FROM (
        SELECT *, octet_length(options) + coalesce(octet_length(payload), 0) AS size
        FROM (SELECT * FROM ${rows} WHERE prefix = $1 AND ${which} AND EXISTS (${term})
          ORDER BY seq LIMIT (SELECT ${BATCH.rows})) walk ORDER BY seq LIMIT ${BATCH.rows}
      ) oldest
    ) batch WHERE bytes - size < ${BATCH.bytes} ORDER BY seq`;
  /**
   * Changes the rows `seqs`, only for the relay of epoch `$2`, and then returns a row. A takeover waits
   * for it. Without the range, those statistics would make it scan the whole backlog. `IS TRUE` keeps
   * the lookup a hashed one, where a join could be a nested loop.
   */
  const asRelay = (change: string, seqs: string, condition = 'true') => `
    WITH term AS (${term} FOR SHARE), chosen (seq) AS (${seqs}), changed AS (
      ${change} WHERE prefix = $1 AND ${condition} AND EXISTS (SELECT FROM term)
        AND seq BETWEEN (SELECT min(seq) FROM chosen) AND (SELECT max(seq) FROM chosen)
        AND (seq IN (SELECT seq FROM chosen)) IS TRUE)
    SELECT 1 FROM term`;
  const given = 'SELECT unnest($3::bigint[])';

  return {
    createSchema: `CREATE SCHEMA IF NOT EXISTS ${quoted(schema ?? '')};`,
    createTables: `CREATE TABLE IF NOT EXISTS ${rows} (
  seq bigint GENERATED ALWAYS AS IDENTITY,
  called_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  prefix text NOT NULL,
  topic text NOT NULL,
  kind text NOT NULL,
  id text NOT NULL,
  options text NOT NULL,
  payload bytea,
  refusal text,
  PRIMARY KEY (prefix, seq)
);
CREATE INDEX IF NOT EXISTS ${quoted(`${name}_refused`)} ON ${rows} (prefix, topic, id, seq)
  WHERE refusal IS NOT NULL;
CREATE TABLE IF NOT EXISTS ${relay} (
  prefix text PRIMARY KEY,
  source text NOT NULL,
  epoch bigint NOT NULL,
  held_until timestamptz NOT NULL,
  backend integer
);
`,
    /** Two processes that create one table at once would collide, IF NOT EXISTS or not. */
    lockCreation: "SELECT pg_advisory_xact_lock(hashtext('nestjs-delay-queue'));",
    checkTables: `SELECT seq, called_at, topic, kind, id, options, payload, refusal, source, epoch,
      held_until, backend FROM ${rows} LEFT JOIN ${relay} USING (prefix) LIMIT 0`,
    findSchema: `SELECT nspname AS schema FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
      WHERE pg_class.oid = to_regclass(quote_ident($1))`,

    // These run in the app's transaction, through any driver. So each value is text, and used once.
    insertOne: `${insert} VALUES ($1, $2, $3, $4, $5, decode($6, 'base64'))`,
    insertMany: `${insert} SELECT $1, $2, $3, item->>0, item->>1, decode(item->>2, 'base64')
      FROM json_array_elements($4::text::json) WITH ORDINALITY AS items (item, place) ORDER BY place`,

    readFresh: read('refusal IS NULL AND topic <> ALL ($3)'),
    readRefused: read('refusal IS NOT NULL AND topic = $3 AND seq > $4'),
    refusedTopics: `SELECT DISTINCT topic FROM ${rows} WHERE prefix = $1 AND refusal IS NOT NULL`,
    remove: asRelay(
      `DELETE FROM ${rows}`,
      given,
      `${micros('called_at')} % ${KEY_TIME_RANGE} = ANY ($4)`,
    ),
    refuse: asRelay(`UPDATE ${rows} SET refusal = $4`, given),
    /** Removes the rows `$3`, and those of topic `$4` that were refused before the cancels `$5` and `$6`. */
    discard: asRelay(
      `DELETE FROM ${rows}`,
      `${given} UNION ALL SELECT earlier.seq FROM unnest($5::text[], $6::bigint[]) AS cancel (id, seq),
        LATERAL (SELECT seq FROM ${rows} WHERE prefix = $1 AND topic = $4 AND id = cancel.id
          AND seq < cancel.seq AND refusal IS NOT NULL OFFSET 0) earlier`,
    ),

    /**
     * The place is free once its term has ended, its holder's connection has, or the clock has stepped
     * back. The epoch follows the clock too, so that it still rises after a restore from a backup.
     */
    beginTerm: `
      INSERT INTO ${relay} AS relay (prefix, source, epoch, held_until, backend)
      VALUES ($1, $3, ${micros('clock_timestamp()')} / 1000, ${TERM_END}, CASE WHEN $2 THEN pg_backend_pid() END)
      ON CONFLICT (prefix) DO UPDATE
      SET epoch = greatest(relay.epoch + 1, excluded.epoch), held_until = excluded.held_until, backend = excluded.backend
      WHERE relay.held_until NOT BETWEEN clock_timestamp() AND ${TERM_END}
        OR relay.backend NOT IN (SELECT pid FROM pg_stat_activity)
      RETURNING source, epoch, ${NOW_US}`,
    renewTerm: `UPDATE ${relay} SET held_until = ${TERM_END}, backend = CASE WHEN $2 THEN pg_backend_pid() END
      WHERE prefix = $1 AND epoch = $3 RETURNING ${NOW_US}`,
    endTerm: `UPDATE ${relay} SET held_until = '-infinity' WHERE prefix = $1 AND epoch = $2`,

    lastSeq: `SELECT (SELECT seq FROM ${rows} WHERE prefix = $1 ORDER BY seq DESC LIMIT 1) AS seq`,
    oldest: `SELECT seq, ${millisSince('called_at')} AS "ageMs" FROM ${rows} WHERE prefix = $1
      ORDER BY seq LIMIT 1`,
    someRefusal: `SELECT topic, id, refusal FROM ${rows} WHERE prefix = $1 AND refusal IS NOT NULL
      ORDER BY topic, id, seq LIMIT 1`,
    backlog: `SELECT count(*) AS rows, ${millisSince('min(called_at)')} AS "ageMs" FROM ${rows}
      WHERE prefix = $1`,
  };
}

export type Statements = ReturnType<typeof statementsFor>;

/** A channel's name is letters, digits and `_` alone. */
export const listening = (channel: string) => `LISTEN ${channel}`;
export const notListening = (channel: string) => `UNLISTEN ${channel}`;
export const notifying = (channel: string) => `NOTIFY ${channel}`;
export const notifyingAfter = (insert: string, channel: string) =>
  `WITH written AS (${insert}) SELECT pg_notify('${channel}', '')`;

/**
 * Returns the SQL that creates the outbox's two tables, for a migration. It creates no schema.
 *
 * @example
 * ```ts
 * await queryRunner.query(outboxTableSql());
 * ```
 */
export function outboxTableSql(table: string = DEFAULT_TABLE): string {
  return statementsFor(readTableName(table)).createTables;
}
