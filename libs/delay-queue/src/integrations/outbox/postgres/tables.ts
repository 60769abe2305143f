import { DatabaseError } from '../database/connection.js';
import type { Query, Tables } from '../database/dialect.js';
import {
  DEFAULT_TABLE,
  foreignTable,
  missingPart,
  namesOf,
  selectColumns,
  shown,
  type TableName,
  type TableSettings,
} from '../database/names.js';
import { phrases, quoted } from './sql.js';

/** Out of the way of ORMs' migrations, and of hosted REST APIs. */
const OWN_SCHEMA = 'delay_queue';
const PRISMA_TABLE = '_prisma_migrations';
const NO_COLUMN = '42703';
const DENIED = '42501';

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

/** Where the app's URL points, and whose rows it wants. */
export interface Owner {
  readonly urlSchema: string | undefined;
  readonly prefix: string;
}

/** Of the schemas that have such tables, the one that this prefix has used, or else the first. */
async function chooseAmong(query: Query, schemas: string[], name: string, prefix: string) {
  const used: string[] = [];
  const seats = [prefix, `${prefix} store`].map(phrases.text).join();
  for (const schema of schemas.length > 1 ? schemas : []) {
    const { relay } = namesOf({ schema, name }, quoted);
    // Another app's tables may be closed to this one.
    const found = await query(`SELECT FROM ${relay} WHERE prefix IN (${seats})`).catch(
      (error: DatabaseError) => (error.reason === DENIED ? undefined : Promise.reject(error)),
    );
    if (found?.rows.length) used.push(schema);
  }
  if (used.length <= 1) return used[0] ?? schemas[0];
  throw new DatabaseError(
    `This prefix has used both ${used.map((schema) => shown({ schema, name })).join(' and ')}. Name one ` +
      'as `table` until its rows are relayed, and then the one to keep.',
  );
}

/** Where the table is or should go, which of the three are there, and whether their schema is. */
async function look(query: Query, table: TableName | undefined, { urlSchema, prefix }: Owner) {
  const { text } = phrases;
  const name = table?.name ?? DEFAULT_TABLE;
  const { rows: found } = await query<{ schema: string; name: string; visible: string }>(
    `SELECT nspname AS schema, relname AS name, pg_table_is_visible(pg_class.oid) AS visible
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname IN (${[name, `${name}_relay`, `${name}_seen`, PRISMA_TABLE].map(text).join()})`,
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
  const places = [...new Set([onPath, urlSchema, ownSchema])].filter((one): one is string =>
    tables.some(({ schema }) => schema === one),
  );
  const named = table?.schema ?? (await chooseAmong(query, places, name, prefix));
  // Prisma writes `public` into every URL, and would ask to reset a schema that it migrates.
  const isPrismas = found.some((one) => one.name === PRISMA_TABLE && one.schema === urlSchema);
  const wanted = [
    ownSchema && (urlSchema === 'public' || isPrismas) ? undefined : urlSchema,
    ownSchema,
  ];
  const forNew = wanted.find((one) => one !== undefined && (exists(one) || creates === 't'));
  const schema = named ?? forNew ?? current ?? 'public';
  const ends = found
    .filter((one) => one.schema === schema && one.name !== PRISMA_TABLE)
    .map((one) => one.name.slice(name.length));
  return { table: { schema, name }, ends, hasSchema: exists(schema) };
}

export async function findTables(
  query: Query,
  settings: TableSettings,
  owner: Owner,
  triesLeft = settings.createTable ? 2 : 0,
  failure?: Error,
): Promise<Tables> {
  const { table, ends, hasSchema } = await look(query, settings.table, owner);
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
    const part = `table ${shown({ ...table, name: table.name + missing[0]![0] })}`;
    throw failure ?? missingPart(part, 'table');
  }
  // Of processes that boot together, one creates them. The others fail once it has, and look again.
  const sql =
    (hasSchema ? '' : createSchema(table.schema)) + missing.map(([, text]) => text).join('');
  failure = await query(sql).then(
    () => undefined,
    (error: Error) => error,
  );
  return findTables(query, settings, owner, triesLeft - 1, failure);
}
