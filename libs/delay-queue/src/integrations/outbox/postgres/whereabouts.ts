// Decides which schema has the outbox's tables, or gets them.
import { DatabaseError } from '../database/connection.js';
import type { Query } from '../database/dialect.js';
import { DEFAULT_TABLE, namesOf, shown, type TableName } from '../database/names.js';
import { storeSeatOf } from '../database/seat.js';
import { phrases, quoted } from './sql.js';

/** Out of the way of ORMs' migrations, and of hosted REST APIs. */
export const OWN_SCHEMA = 'delay_queue';
const PRISMA_TABLE = '_prisma_migrations';
const DENIED = '42501';

/** Where the app's URL points, and whose rows it wants. */
export interface Owner {
  readonly urlSchema: string | undefined;
  readonly prefix: string;
}

/** Of the schemas that have such tables, the one that this prefix has used, or else the first. */
async function chooseAmong(query: Query, schemas: string[], name: string, prefix: string) {
  const used: string[] = [];
  const seats = [prefix, storeSeatOf(prefix)].map(phrases.text).join();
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
export async function look(
  query: Query,
  table: TableName | undefined,
  { urlSchema, prefix }: Owner,
) {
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
