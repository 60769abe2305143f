import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findPgBouncer } from '../../scripts/support/programs.mjs';
import { freePort } from './ports.mjs';
import { serverHome, startServer } from './server-process.mjs';

/** PgBouncer in transaction mode, before a server of `startPostgres`. It logs in as `user`. */
export async function startPgBouncer(postgres, { user = 'postgres', ...settings } = {}) {
  const program = findPgBouncer();
  if (!program) throw new Error('Cannot find PgBouncer. `npm run verify` installs it.');
  const home = serverHome('pgbouncer');
  const port = await freePort();
  const base = {
    ...{ listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any' },
    ...{ pool_mode: 'transaction', log_connections: 0, log_disconnections: 0, ...settings },
  };
  const file = join(home.dir, 'pgbouncer.ini');
  const argsFor = (extra) => {
    const lines = [
      '[databases]',
      `* = host=127.0.0.1 port=${postgres.port} user=${user}`,
      '[pgbouncer]',
      ...Object.entries({ ...base, ...extra }).map(([name, value]) => `${name} = ${value}`),
    ];
    writeFileSync(file, `${lines.join('\n')}\n`);
    return [file];
  };
  return startServer(home, {
    program,
    argsFor,
    ready: /process up/,
    signals: { shutDown: 'SIGINT', stop: 'SIGKILL' },
    facts: { port, url: `postgres://postgres@127.0.0.1:${port}/postgres` },
  });
}
