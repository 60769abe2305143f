import { refuse } from '../../../values/arguments.js';
import { quote } from '../../../values/log.js';
import { DatabaseError } from './connection.js';

export const DEFAULT_TABLE = 'delay_queue_outbox';

/** PostgreSQL cuts a name off at 63 bytes, and the table's starts those of its companions. */
const MAX_NAME_BYTES = 63;
const MAX_TABLE_BYTES = MAX_NAME_BYTES - '_refused'.length;
const PART = String.raw`\s*("(?:[^"]|"")+"|[^.]+?)\s*`;
const NAME = new RegExp(`^(?:${PART}\\.)?${PART}$`, 'u');

export interface TableName {
  readonly schema?: string;
  readonly name: string;
}

export interface TableSettings {
  /** Absent if the app has left it to the default. */
  readonly table?: TableName;
  readonly createTable: boolean;
}

/** Either part may be in double quotes or backticks, as in SQL. Case is kept, with or without them. */
export function readTableName(value: unknown): TableName {
  const isText = typeof value === 'string' && /^[^\0\p{Cs}]{1,300}$/u.test(value);
  const [schema, name] = ((isText && NAME.exec(value)) || [])
    .slice(1)
    .map((part) =>
      part?.replace(/^(["`])(.+)\1$/s, (_, mark: string, text: string) =>
        text.replaceAll(mark + mark, mark),
      ),
    );
  if (!name?.trim() || schema?.trim() === '') refuse('table', "'table' or 'schema.table'", value);
  if (Buffer.byteLength(name) > MAX_TABLE_BYTES || Buffer.byteLength(schema ?? '') > MAX_NAME_BYTES)
    refuse('table', `at most ${MAX_TABLE_BYTES} bytes, in a schema of ${MAX_NAME_BYTES}`, value);
  return { schema, name };
}

/** The SQL names of a table and its companions. */
export function namesOf(name: TableName, quoted: (part: string) => string) {
  const inSchema = name.schema === undefined ? '' : `${quoted(name.schema)}.`;
  const ending = (end: string) => inSchema + quoted(name.name + end);
  return {
    name,
    rows: ending(''),
    relay: ending('_relay'),
    seen: ending('_seen'),
    write: ending('_write'),
  };
}

export const shown = ({ schema, name }: TableName) =>
  quote(schema === undefined ? name : `${schema}.${name}`);

/** Fails if the table is not the outbox's. */
export const selectColumns = (rows: string) =>
  `SELECT seq, called_at, prefix, topic, kind, id, options, payload, refusal FROM ${rows} LIMIT 0`;

export const foreignTable = (table: TableName) =>
  new DatabaseError(
    `The table ${shown(table)} exists, and lacks the outbox's columns. Give \`table\` another name.`,
  );

export const missingPart = (part: string, args: string) =>
  new DatabaseError(
    `The outbox's ${part} does not exist. Run \`outboxTableSql(${args})\` in a migration, or leave ` +
      '`createTable` on.',
  );
