// The servers that the outbox is measured on.
import { DURABLE, startMysql } from '../test/support/mysql-server.mjs';
import { startPgBouncer } from '../test/support/pgbouncer.mjs';
import { startPostgres } from '../test/support/postgres-server.mjs';
import { openPool } from './drivers.mjs';
import { againIfStolen, runTrial, withServers } from './launch.mjs';

const MYSQL_SIZES = ['innodb_buffer_pool_size', 'innodb_log_file_size', 'innodb_redo_log_capacity'];

/** Each starts with the server's own defaults, which the tests' servers depart from. */
const POSTGRES = {
  kind: 'postgres',
  start: () => startPostgres({ fsync: 'on', shared_buffers: '128MB' }),
  drop: 'DROP DATABASE trial WITH (FORCE)',
};
const DATABASES = {
  postgres: POSTGRES,
  pgbouncer: { ...POSTGRES, startPooler: startPgBouncer },
  mysql: {
    kind: 'mysql',
    start: () =>
      startMysql({
        ...DURABLE,
        ...Object.fromEntries(MYSQL_SIZES.map((name) => [name, undefined])),
      }),
    drop: 'DROP DATABASE trial',
  },
};

/** Gives `use` a function that runs a trial on a fresh database and a fresh Redis. */
export async function withDatabase(name, use) {
  const { kind, start, startPooler, drop } = DATABASES[name];
  const database = await start();
  const admin = openPool({ [kind]: database.url }, 1);
  const once = async (work, options) => {
    await admin.rows('CREATE DATABASE trial');
    const pooler = await startPooler?.(database);
    const url = new URL('trial', (pooler ?? database).url).href;
    const result = await withServers(1, ([server]) =>
      runTrial('outbox', work, { ...options, server, [kind]: url }),
    ).finally(() => pooler?.stop());
    await admin.rows(drop);
    return result;
  };
  try {
    return await use((work, options) => againIfStolen(() => once(work, options)));
  } finally {
    await admin.close();
    await database.stop();
  }
}
