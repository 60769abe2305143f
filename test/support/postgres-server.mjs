import { join } from 'node:path';
import { findPostgres } from '../../scripts/support/programs.mjs';
import { freePort } from './ports.mjs';
import { flagsOf, serverHome, startServer } from './server-process.mjs';

/**
 * A real server on a free loopback port, with its own folder. `settings` are the server's. By default
 * it does not wait for the disk, which loses nothing unless the machine itself goes down.
 */
export async function startPostgres(settings = {}) {
  const programs = findPostgres();
  if (!programs) throw new Error('Cannot find PostgreSQL. `npm run verify` installs it.');
  const home = serverHome('postgres');
  const flags = ['-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await home.fill(process.env.POSTGRES_TEMPLATE, (dir) =>
    home.run(join(programs, 'initdb'), '-D', dir, ...flags),
  );

  const port = await freePort();
  const base = {
    ...{ port, listen_addresses: '127.0.0.1', unix_socket_directories: '', fsync: 'off' },
    // So that a server which is killed leaves nothing large outside its folder.
    ...{ shared_buffers: '32MB', dynamic_shared_memory_type: 'mmap', ...settings },
  };
  return startServer(home, {
    program: join(programs, 'postgres'),
    argsFor: (extra) => ['-D', home.dir, ...flagsOf({ ...base, ...extra })],
    ready: /ready to accept connections/,
    // The processes of a server that was killed take a moment to go.
    busy: /still in use|already exists/,
    signals: { shutDown: 'SIGINT', stop: 'SIGQUIT' },
    facts: { port, url: `postgres://postgres@127.0.0.1:${port}/postgres` },
  });
}
