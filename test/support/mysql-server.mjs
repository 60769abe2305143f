import { mkdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findMysql } from '../../scripts/support/programs.mjs';
import { freePort } from './ports.mjs';
import { flagsOf, serverHome, startServer } from './server-process.mjs';

const DATABASE = 'app';

/** Reads no my.cnf, which would be that of the machine's own server. */
const FIRST_FLAGS = ['--no-defaults', ...(process.getuid?.() === 0 ? ['--user=root'] : [])];

const SMALL = {
  mariadb: { innodb_buffer_pool_size: '32M', innodb_log_file_size: '16M', key_buffer_size: '1M' },
  mysql: { innodb_buffer_pool_size: '32M', innodb_redo_log_capacity: '16M', mysqlx: 'OFF' },
};

/** As `settings`, these make a commit wait for the disk, as it does on a server that is not tuned. */
export const DURABLE = { innodb_flush_log_at_trx_commit: undefined, sync_binlog: undefined };

const INITIALIZERS = {
  mariadb(home, program, flags) {
    const base = dirname(dirname(realpathSync(program)));
    const access = ['--auth-root-authentication-method=normal', '--skip-test-db'];
    const more = [`--basedir=${base}`, '--skip-name-resolve', ...access];
    return home.run(join(base, 'bin', 'mariadb-install-db'), ...FIRST_FLAGS, ...more, ...flags);
  },
  mysql: (home, program, flags) =>
    home.run(program, ...FIRST_FLAGS, '--initialize-insecure', ...flags),
};

/**
 * As `startPostgres`, for MariaDB or for the `mysqld` that MYSQL_SERVER names. `flavor` says which
 * it is. The URL is that of root, in an empty database.
 */
export async function startMysql(settings = {}) {
  const program = findMysql();
  if (!program) throw new Error('Cannot find MariaDB. `npm run verify` installs it.');
  const home = serverHome('mysql', { keepsRoot: true });
  const flavor = /MariaDB/.test(await home.run(program, '--version')) ? 'mariadb' : 'mysql';
  const quick = { ...SMALL[flavor], innodb_flush_log_at_trx_commit: 2, sync_binlog: 0 };
  const template = process.env.MYSQL_TEMPLATE && `${process.env.MYSQL_TEMPLATE}-${flavor}`;
  await home.fill(template, async (dir) => {
    const datadir = join(dir, 'data');
    // A server that starts deletes the temporary tables it finds, so each has a folder for them.
    await INITIALIZERS[flavor](home, program, flagsOf({ datadir, tmpdir: dir, ...quick }));
    // It holds the server's UUID, which each copy should make for itself.
    rmSync(join(datadir, 'auto.cnf'), { force: true });
  });

  const port = await freePort();
  const [datadir, tmpdir] = ['data', 'tmp'].map((name) => join(home.dir, name));
  mkdirSync(tmpdir);
  const base = {
    // The socket's path is relative to `datadir`, since a whole one may be too long for a socket.
    ...{ datadir, tmpdir, port, bind_address: '127.0.0.1', socket: 'mysql.sock' },
    ...{ character_set_server: 'utf8mb4', ...quick, ...settings },
  };
  const server = await startServer(home, {
    program,
    argsFor: (extra) => [...FIRST_FLAGS, ...flagsOf({ ...base, ...extra })],
    ready: /: ready for connections/,
    signals: { shutDown: 'SIGTERM', stop: 'SIGKILL' },
    facts: { port, flavor, url: `mysql://root@127.0.0.1:${port}/${DATABASE}` },
  });

  const { createConnection } = await import('mysql2/promise');
  const connection = await createConnection({ host: '127.0.0.1', port, user: 'root' });
  await connection.query(`CREATE DATABASE ${DATABASE}`);
  await connection.end();
  return server;
}
