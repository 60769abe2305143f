import type { DatabaseError } from '../database/connection.js';
import type { Query, Tables } from '../database/dialect.js';
import {
  DEFAULT_TABLE,
  foreignTable,
  missingTable,
  namesOf,
  selectColumns,
  type TableName,
  type TableSettings,
} from '../database/names.js';
import { phrases, quoted } from './sql.js';

/** Out of the way of ORMs' migrations, and of hosted REST APIs. */
const OWN_SCHEMA = 'delay_queue';
const NO_COLUMN = '42703';

const createSchema = (schema: string) => `CREATE SCHEMA IF NOT EXISTS ${quoted(schema)};\n`;

/** What creates each table, by the end of its name. */
function definitions(table: TableName) {
  const { rows, relay, seen } = namesOf(table, quoted);
  return {
    '': `CREATE TABLE IF NOT EXISTS ${rows} (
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
CREATE INDEX IF NOT EXISTS ${quoted(`${table.name}_refused`)} ON ${rows} (prefix, topic, id, seq)
  WHERE refusal IS NOT NULL;
`,
    _relay: `CREATE TABLE IF NOT EXISTS ${relay} (
  prefix text PRIMARY KEY,
  source text NOT NULL,
  epoch bigint NOT NULL,
  held_until timestamptz NOT NULL,
  backend integer
);
`,
    _seen: `CREATE TABLE IF NOT EXISTS ${seen} (
  prefix text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  expires_us bigint NOT NULL,
  PRIMARY KEY (prefix, id)
);
CREATE INDEX IF NOT EXISTS ${quoted(`${table.name}_expiry`)} ON ${seen} (expires_us);
`,
  };
}

export function tableSql(table?: TableName): string {
  const tables = Object.values(definitions(table ?? { schema: OWN_SCHEMA, name: DEFAULT_TABLE }));
  return (table ? '' : createSchema(OWN_SCHEMA)) + tables.join('');
}

/** Where the table is or should go, which of the three are there, and whether their schema is. */
async function look(query: Query, table: TableName | undefined, urlSchema: string | undefined) {
  const { text } = phrases;
  const name = table?.name ?? DEFAULT_TABLE;
  const { rows: found } = await query<{ schema: string; name: string; visible: string }>(
    `SELECT nspname AS schema, relname AS name, pg_table_is_visible(pg_class.oid) AS visible
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname IN (${['', '_relay', '_seen'].map((end) => text(name + end)).join()})`,
  );
  const { rows } = await query<{ schema: string; current: string; creates: string }>(
    `SELECT nspname AS schema, current_schema() AS current,
      has_database_privilege(current_database(), 'CREATE') AS creates FROM pg_namespace`,
  );
  const exists = (schema: string) => rows.some((one) => one.schema === schema);
  const { current, creates } = rows[0]!;

  const tables = found.filter((one) => one.name === name);
  const ownSchema = table ? undefined : OWN_SCHEMA;
  const onPath = tables.find(({ visible }) => visible === 't')?.schema;
  const inUse = [onPath, urlSchema, ownSchema].find((one) =>
    tables.some(({ schema }) => schema === one),
  );
  // Prisma writes `public` into every URL, so that is no choice of the app's.
  const wanted = [urlSchema === 'public' ? undefined : urlSchema, ownSchema];
  const forNew = wanted.find((one) => one !== undefined && (exists(one) || creates === 't'));
  const schema = table?.schema ?? inUse ?? forNew ?? current ?? 'public';
  const ends = found
    .filter((one) => one.schema === schema)
    .map((one) => one.name.slice(name.length));
  return { table: { schema, name }, ends, hasSchema: exists(schema) };
}

export async function findTables(
  query: Query,
  settings: TableSettings,
  urlSchema: string | undefined,
  triesLeft = settings.createTable ? 2 : 0,
  failure?: Error,
): Promise<Tables> {
  const { table, ends, hasSchema } = await look(query, settings.table, urlSchema);
  const names = namesOf(table, quoted);
  if (ends.includes('')) {
    await query(selectColumns(names.rows)).catch((error: DatabaseError) => {
      throw error.reason === NO_COLUMN ? foreignTable(table) : error;
    });
  }
  // It fails behind row-level security.
  if (ends.includes('_seen')) await query(`SELECT FROM ${names.seen} LIMIT 0`);
  // Only what is missing: even with IF NOT EXISTS, creating needs rights, and waits for open transactions.
  const missing = Object.entries(definitions(table)).filter(([end]) => !ends.includes(end));
  if (missing.length === 0) return names;
  if (triesLeft === 0) {
    if (missing.every(([end]) => end === '_seen')) return { ...names, seen: undefined };
    throw failure ?? missingTable(table);
  }
  // Of processes that boot together, one creates them. The others fail once it has, and look again.
  const sql =
    (hasSchema ? '' : createSchema(table.schema)) + missing.map(([, text]) => text).join('');
  failure = await query(sql).then(
    () => undefined,
    (error: Error) => error,
  );
  return findTables(query, settings, urlSchema, triesLeft - 1, failure);
}
