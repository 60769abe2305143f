import { InvalidArgumentError } from '../../../values/errors.js';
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
import { NOW_US, phrases, quoted } from './sql.js';

const MISSING = /^ER_(NO_SUCH_TABLE|SP_DOES_NOT_EXIST|BAD_DB_ERROR)$/;

/**
 * Only a procedure can find out that it is in a transaction, and write, with no statement of the app's
 * in between. Outside one, a savepoint is gone at once. A call in the wrong place leaves its savepoint,
 * so that the call which follows `again` gets through in that transaction alone.
 *
 * For the kind 'seen', the last two are the id's lifetime and perhaps the time. With no id, the last is a
 * list. No line of it ends in a semicolon, so that a migration can split the statements there.
 */
function procedure({ rows, seen, write }: ReturnType<typeof namesOf>): string {
  const insert = `INSERT INTO ${rows} (called_at, prefix, topic, kind, id, options, payload)`;
  const values = (...three: string[]) =>
    `FROM_BASE64(in_prefix), FROM_BASE64(in_topic), in_kind, ${three.map((one) => `FROM_BASE64(${one})`).join(', ')}`;
  const columns = ['one', 'two', 'three'].map((name, at) => `${name} LONGTEXT PATH '$[${at}]'`);
  const parameters = ['place', 'again', 'prefix', 'kind', 'topic', 'id', 'options', 'payload'];
  return `CREATE PROCEDURE /*!80029 IF NOT EXISTS */ /*M! IF NOT EXISTS */ ${write} (
  ${parameters.map((name, at) => `in_${name} ${at < 6 ? 'VARCHAR(4000)' : 'LONGTEXT'} CHARSET ascii`).join(',\n  ')}
) SQL SECURITY INVOKER BEGIN
  DECLARE now_us BIGINT DEFAULT ${NOW_US}
  ; DECLARE here VARCHAR(4000) CHARSET ascii DEFAULT ${phrases.place}
  ; DECLARE EXIT HANDLER FOR 1305 SELECT CONCAT('again ', here)
  ; IF in_again = '0' THEN SAVEPOINT delay_queue; END IF
  ; IF in_place <> here THEN SIGNAL SQLSTATE '42000' SET MYSQL_ERRNO = 1305; END IF
  ; RELEASE SAVEPOINT delay_queue
  ; IF in_kind = 'seen' THEN
    SET now_us = COALESCE(CAST(in_payload AS SIGNED), now_us)
    ; INSERT INTO ${seen} VALUES (FROM_BASE64(in_prefix), FROM_BASE64(in_id), now_us + CAST(in_options AS SIGNED), 0)
      ON DUPLICATE KEY UPDATE repeats = IF(expires_us > now_us, repeats + 1, 0),
        expires_us = IF(expires_us > now_us, expires_us, now_us + CAST(in_options AS SIGNED))
    ; IF ROW_COUNT() = 1 THEN SELECT 'written'
    ; ELSE SELECT IF(repeats = 0, 'written', 'known') FROM ${seen}
      WHERE prefix = FROM_BASE64(in_prefix) AND id = FROM_BASE64(in_id) FOR UPDATE
    ; END IF
  ; ELSEIF in_id IS NULL THEN
    ${insert}
      SELECT now_us + place - 1, ${values('one', 'two', 'three')}
      FROM JSON_TABLE(CONVERT(REPLACE(in_payload, '~', '"') USING utf8mb4), '$[*]'
        COLUMNS (place FOR ORDINALITY, ${columns.join(', ')})) AS items
    ; SELECT 'written'
  ; ELSE
    ${insert}
      VALUES (now_us, ${values('in_id', 'in_options', 'in_payload')})
    ; SELECT 'written'
  ; END IF
; END`;
}

/** What creates each part, by the end of its name. Text is kept as bytes, so it is compared exactly. */
function definitions(table: TableName) {
  const names = namesOf(table, quoted);
  return {
    '': `CREATE TABLE IF NOT EXISTS ${names.rows} (
  seq BIGINT NOT NULL AUTO_INCREMENT,
  called_at BIGINT NOT NULL,
  prefix VARBINARY(900) NOT NULL,
  topic VARBINARY(900) NOT NULL,
  kind VARBINARY(30) NOT NULL,
  id VARBINARY(1024) NOT NULL,
  options LONGBLOB NOT NULL,
  payload LONGBLOB,
  refusal BLOB,
  PRIMARY KEY (prefix, seq),
  KEY (seq)
) ENGINE = InnoDB`,
    _relay: `CREATE TABLE IF NOT EXISTS ${names.relay} (
  prefix VARBINARY(900) PRIMARY KEY,
  source BLOB NOT NULL,
  epoch BIGINT NOT NULL,
  held_until BIGINT NOT NULL,
  backend BIGINT
) ENGINE = InnoDB`,
    _seen: `CREATE TABLE IF NOT EXISTS ${names.seen} (
  prefix VARBINARY(900) NOT NULL,
  id VARBINARY(2100) NOT NULL,
  expires_us BIGINT NOT NULL,
  repeats BIGINT NOT NULL,
  PRIMARY KEY (prefix, id),
  KEY (expires_us)
) ENGINE = InnoDB`,
    _write: procedure(names),
  };
}

export function tableSql(table: TableName = { name: DEFAULT_TABLE }): string {
  return `${Object.values(definitions(table)).join(';\n')};`;
}

export async function findTables(query: Query, settings: TableSettings): Promise<Tables> {
  const { rows } = await query<{ current: string | null }>('SELECT DATABASE() AS current');
  const { schema = rows[0]!.current, name = DEFAULT_TABLE } = settings.table ?? {};
  if (schema === null)
    throw new InvalidArgumentError('`mysql` names no database. Add it to the URL.');
  const table = { schema, name };
  if (/[?$]/.test(schema + name)) {
    throw new InvalidArgumentError(
      `Drivers would take the ? or $ in ${shown(table)} for a parameter. Give \`table\` another name.`,
    );
  }
  const names = namesOf(table, quoted);
  const looks = {
    '': selectColumns(names.rows),
    _relay: `SELECT 1 FROM ${names.relay} LIMIT 0`,
    _seen: `SELECT 1 FROM ${names.seen} LIMIT 0`,
    // Outside a transaction it writes nothing.
    _write: `CALL ${names.write}('', '0', '', '', '', '', '', '')`,
  };
  const failureOf = (sql: string) =>
    query(sql).then(
      () => undefined,
      (error: DatabaseError) => error,
    );

  // A look first: even with IF NOT EXISTS, creating needs rights, and waits for open transactions.
  for (const [end, create] of Object.entries(definitions(table))) {
    const look = looks[end as keyof typeof looks];
    const failure = await failureOf(look);
    if (!failure) continue;
    if (failure.reason === 'ER_BAD_FIELD_ERROR') throw foreignTable(table);
    // Whoever creates a procedure may call it, but is denied one that is not there yet.
    const mayBeDenied = failure.reason === 'ER_PROCACCESS_DENIED_ERROR' && settings.createTable;
    if (!mayBeDenied && !MISSING.test(failure.reason ?? '')) throw failure;
    const part = `${end === '_write' ? 'procedure' : 'table'} ${shown({ schema, name: name + end })}`;
    if (!settings.createTable) throw missingPart(part, "table, { dialect: 'mysql' }");
    // This fails if there is no right to it, which matters only if the database is missing.
    if (end === '' && schema !== rows[0]!.current)
      await failureOf(`CREATE DATABASE IF NOT EXISTS ${quoted(schema)}`);
    const refusal = await failureOf(create);
    // Another process may have been quicker.
    const still = await failureOf(look);
    if (!still) continue;
    const rights = end === '_write' ? 'CREATE ROUTINE to create, and EXECUTE to call' : 'CREATE';
    throw new DatabaseError(`The outbox's ${part} takes ${rights}. ${(refusal ?? still).message}`);
  }
  return names;
}
