import { useDatabase } from '../../support/use-database.js';
import { until } from '../../support/waiting.js';

export const NAMES = { postgres: 'PostgreSQL', mysql: 'MySQL' };

/** Declares the tests of `suite` once for each dialect. */
export function forEachDialect(suite) {
  for (const [dialect, name] of Object.entries(NAMES)) describe(`on ${name}`, () => suite(dialect));
}

/** The same, with a server for each. `settings` has each server's under its dialect. */
export const onEachDatabase = (suite, settings = {}) =>
  forEachDialect((dialect) => suite(useDatabase(dialect, settings[dialect])));

const DIALECTS = {
  postgres: {
    waiting: 'SELECT count(*) AS "Value" FROM pg_locks WHERE NOT granted',
    longAgo: "'-infinity'",
    minute: "interval '1 minute'",
    truncate: (table) => `TRUNCATE ${table} RESTART IDENTITY`,
    failing: (table, event, message) => [
      `CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE disk_full USING MESSAGE = '${message}'; END $$`,
      `CREATE TRIGGER fail_${event} BEFORE ${event} ON ${table} EXECUTE FUNCTION fail()`,
    ],
    mending: (table, event) => `DROP TRIGGER fail_${event} ON ${table}`,
  },
  mysql: {
    waiting: "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'",
    longAgo: '0',
    minute: '60000000',
    truncate: (table) => `TRUNCATE ${table}`,
    failing: (table, event, message) => [
      `CREATE TRIGGER ${table}_${event} BEFORE ${event} ON ${table} FOR EACH ROW
        SIGNAL SQLSTATE '53100' SET MESSAGE_TEXT = '${message}'`,
    ],
    mending: (table, event) => `DROP TRIGGER ${table}_${event}`,
  },
};

/** What tests do to the default tables, and read from them, behind the library's back. */
export function tablesOf({ dialect, table, rows }) {
  const { waiting, longAgo, minute, truncate, failing, mending } = DIALECTS[dialect];
  const idsWhere = async (condition) =>
    (await rows(`SELECT id FROM ${table} WHERE ${condition} ORDER BY seq`)).map(
      ({ id }) => `${id}`,
    );
  return {
    keptIds: () => idsWhere('true'),
    refusedIds: () => idsWhere('refusal IS NOT NULL'),
    /** Makes the rows of an id a minute older. */
    backdate: (id, tx?) =>
      rows(`UPDATE ${table} SET called_at = called_at - ${minute} WHERE id = $1`, [id], tx),
    /** Resolves once that many statements wait for another transaction's row. */
    untilWaiting: (count) => until(async () => Number((await rows(waiting))[0].Value) >= count),
    truncate: (suffix = '') => rows(truncate(table + suffix)),

    /** Its `epoch` and `endMs` are numbers. */
    async term(prefix) {
      const [row] = await rows(`SELECT * FROM ${table}_relay WHERE prefix = $1`, [prefix]);
      const endMs = Number(row?.held_until) / (dialect === 'mysql' ? 1000 : 1);
      return row && { epoch: Number(row.epoch), endMs, backend: row.backend };
    },
    /** Ends a term, as time would. `epoch` names the term, and `set` changes more columns. */
    endTerm: (prefix, { epoch = 'epoch', set = 'epoch = epoch' } = {}) =>
      rows(
        `UPDATE ${table}_relay SET held_until = ${longAgo}, ${set} WHERE prefix = $1 AND epoch = ${epoch}`,
        [prefix],
      ),

    /** Has each `event`, such as 'DELETE', fail with SQLSTATE 53100. Resolves to what ends that. */
    async fail(event, message, suffix = '') {
      for (const text of failing(table + suffix, event, message)) await rows(text);
      return () => rows(mending(table + suffix, event));
    },
  };
}
