import { readChoice, readOptions } from '../../values/arguments.js';
import { readTableName } from './database/names.js';
import { tableSql as mysql } from './mysql/tables.js';
import { tableSql as postgres } from './postgres/tables.js';

/**
 * Returns the SQL that creates the outbox's tables, for a migration. Its statements are separated by
 * `';\n'`. On PostgreSQL with no `table`, it creates the schema `delay_queue` for them.
 *
 * @example
 * ```ts
 * await queryRunner.query(outboxTableSql());
 * ```
 */
export function outboxTableSql(
  table?: string,
  options?: { dialect?: 'postgres' | 'mysql' },
): string {
  const { dialect = 'postgres' } = readOptions(options, 'options', ['dialect']);
  const tableSql = { postgres, mysql }[
    readChoice(dialect, 'dialect', ['postgres', 'mysql'] as const)
  ];
  return tableSql(table === undefined ? undefined : readTableName(table));
}
