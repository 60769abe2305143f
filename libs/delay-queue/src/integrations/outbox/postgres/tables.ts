import type { DatabaseError } from '../database/connection.js';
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
import { quoted } from './sql.js';
import { look, OWN_SCHEMA, type Owner } from './whereabouts.js';
import { functionsOf } from './writes.js';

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
  const name = table ?? { schema: OWN_SCHEMA, name: DEFAULT_TABLE };
  const parts = [
    ...Object.values(definitions(name)),
    ...functionsOf(name).map(({ create }) => create),
  ];
  return (table ? '' : createSchema(OWN_SCHEMA)) + parts.join('');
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
