import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findPostgres } from '../../scripts/support/programs.mjs';
import { killGroup } from './kill-group.mjs';
import { outputOf, ownedFolder, ownGroups, spawnOwned } from './owned-process.mjs';
import { freePort } from './ports.mjs';
import { until } from './waiting.mjs';

/** PostgreSQL refuses to run as root, so root runs it as `nobody`. */
function account() {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

const environment = () => ({ ...process.env, LC_ALL: 'C' });

function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** Each connection has a process of its own, which leaves its parent's process group. */
function childrenOf(pid) {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim();
  const pairs = lines.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  return pairs.filter(([, parent]) => parent === pid).map(([child]) => child);
}

function folderOf(user) {
  const dir = ownedFolder('dq-postgres-');
  if (user.uid === undefined) return dir;
  chownSync(dir, user.uid, user.gid);
  // A test run keeps its folders in one of its own, which that user must be able to pass through.
  for (let up = dirname(dir); /\/dq-[^/]*$/.test(up); up = dirname(up)) chmodSync(up, 0o711);
  return dir;
}

/** Fills `dir` with a new database. Under jest that is a copy of the run's first, which is quicker. */
async function initialize(dir, programs, user) {
  const run = (command, ...args) =>
    outputOf(command, args, { ...user, cwd: dir, env: environment() });
  const flags = ['-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  const initdb = (target) => run(join(programs, 'initdb'), '-D', target, ...flags);
  const template = process.env.POSTGRES_TEMPLATE;
  if (!template) return initdb(dir);

  if (!existsSync(template)) {
    const draft = folderOf(user);
    await initdb(draft);
    try {
      renameSync(draft, template);
    } catch (error) {
      // The rename fails if another process has finished first.
      if (!existsSync(template)) throw error;
    }
  }
  return run('cp', '-R', `${template}/.`, dir);
}

/**
 * A real server on a free loopback port, with its own folder. `settings` are the server's. By default
 * it does not wait for the disk, which loses nothing unless the machine itself goes down.
 */
export async function startPostgres(settings = {}) {
  const programs = findPostgres();
  if (!programs) throw new Error('Cannot find PostgreSQL. `npm run verify` installs it.');
  const user = account();
  const dir = folderOf(user);
  await initialize(dir, programs, user);
  const options = { ...user, cwd: dir, env: environment() };

  const port = await freePort();
  const base = {
    ...{ port, listen_addresses: '127.0.0.1', unix_socket_directories: '', fsync: 'off' },
    // So that a server which is killed leaves nothing large outside its folder.
    ...{ shared_buffers: '32MB', dynamic_shared_memory_type: 'mmap', ...settings },
  };
  let child;
  const launch = (extra) => {
    const flags = Object.entries({ ...base, ...extra }).map(
      ([name, value]) => `--${name}=${value}`,
    );
    const stdio = ['ignore', 'ignore', 'pipe'];
    child = spawnOwned(join(programs, 'postgres'), ['-D', dir, ...flags], { ...options, stdio });
    return new Promise((resolve, reject) => {
      let output = '';
      child.on('error', reject).on('close', () => {
        // The processes of a server that was killed take a moment to go.
        if (/still in use|already exists/.test(output)) resolve(false);
        else reject(new Error(`postgres exited:\n${output}`));
      });
      child.stderr.on('data', (chunk) => {
        output = (output + chunk).slice(-4000);
        if (/ready to accept connections/.test(output)) resolve(true);
      });
    });
  };
  const start = (extra) => until(() => launch(extra), 60_000);
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  let disown;
  const signalAll = (name) => {
    // First, so that it starts no process which the list would miss.
    signal(child.pid, 'SIGSTOP');
    const children = childrenOf(child.pid);
    disown?.();
    // They end when they notice that the server has, which frozen ones cannot.
    disown = name === 'SIGSTOP' ? ownGroups(children) : undefined;
    for (const pid of [...children, child.pid]) signal(pid, name);
  };
  const end = async (how) => {
    if (!isRunning()) return;
    const exited = once(child, 'exit');
    how();
    await exited;
    killGroup(child.pid);
  };
  await start();

  return {
    port,
    dir,
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    get pid() {
      return child.pid;
    },
    /** SIGKILL. `start` brings it back on the same port and folder, perhaps with more settings. */
    kill: () => end(() => signalAll('SIGKILL')),
    /** A fast shutdown, as before a planned restart. */
    shutDown: () => end(() => child.kill('SIGINT')),
    start,
    freeze: () => signalAll('SIGSTOP'),
    thaw: () => signalAll('SIGCONT'),
    async stop() {
      await end(() => {
        signalAll('SIGCONT');
        child.kill('SIGQUIT');
      });
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
