import { quote } from '../../../values/log.js';
import { type Database, DatabaseError } from './database.js';
import { SQLSTATE, statementsFor, type TableName } from './sql.js';

/**
 * Creates the outbox's tables if it must and may. The name that it resolves to has its schema, since a
 * transaction may have another `search_path`, and must still write where the relay reads.
 */
export async function findTables(
  database: Database,
  table: TableName,
  createTable: boolean,
): Promise<TableName> {
  const sql = statementsFor(table);
  const { noTable, noSchema, noColumn } = SQLSTATE;
  const shown = quote(table.schema === undefined ? table.name : `${table.schema}.${table.name}`);
  const fails = (text: string, ...sqlStates: string[]) =>
    database.query(text).then(
      () => false,
      (error: DatabaseError) => {
        if (sqlStates.includes(error.sqlState!)) return true;
        if (error.sqlState !== noColumn) throw error;
        throw new DatabaseError(
          `The table ${shown} exists, and lacks the outbox's columns. Give \`table\` another name.`,
        );
      },
    );

  // A look first: even with IF NOT EXISTS, creating needs rights, and waits for open transactions.
  if (await fails(sql.checkTables, noTable, noSchema)) {
    if (!createTable) {
      throw new DatabaseError(
        `The outbox's table ${shown}, or its companion ${quote(`${table.name}_relay`)}, does not ` +
          'exist. Run `outboxTableSql()` in a migration, or leave `createTable` on.',
      );
    }
    if (await fails(sql.lockCreation + sql.createTables, noSchema)) {
      await database.query(sql.lockCreation + sql.createSchema + sql.createTables);
    }
  }
  if (table.schema !== undefined) return table;
  const { rows } = await database.query<{ schema: string }>(sql.findSchema, [table.name]);
  return { ...table, ...rows[0] };
}
