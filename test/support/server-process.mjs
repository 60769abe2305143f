// What the database servers of the tests have in common: an account, a folder and a process.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { killGroup } from './kill-group.mjs';
import { outputOf, ownedFolder, ownGroups, spawnOwned } from './owned-process.mjs';
import { until } from './waiting.mjs';

/** These servers refuse to run as root, so root runs them as `nobody`. */
function account() {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

/**
 * A new folder for a server, and the options that run a program in it. `keepsRoot` is for a server
 * that can be told to accept root, and whose files `nobody` may be unable to reach.
 */
export function serverHome(name, { keepsRoot = false } = {}) {
  const user = keepsRoot ? {} : account();
  const newFolder = () => {
    const dir = ownedFolder(`dq-${name}-`);
    if (user.uid === undefined) return dir;
    chownSync(dir, user.uid, user.gid);
    // A test run keeps its folders in one of its own, which that user must be able to pass through.
    for (let up = dirname(dir); /\/dq-[^/]*$/.test(up); up = dirname(up)) chmodSync(up, 0o711);
    return dir;
  };
  const dir = newFolder();
  const options = { ...user, cwd: dir, env: { ...process.env, LC_ALL: 'C' } };
  const run = (command, ...args) => outputOf(command, args, options);

  /** Has `initialize` fill the folder. With a `template`, that is done once and then copied. */
  async function fill(template, initialize) {
    if (!template) return initialize(dir);
    if (!existsSync(template)) {
      const draft = newFolder();
      await initialize(draft);
      try {
        renameSync(draft, template);
      } catch (error) {
        // The rename fails if another process has finished first.
        if (!existsSync(template)) throw error;
      }
    }
    return run('cp', '-R', `${template}/.`, dir);
  }
  return { dir, options, run, fill };
}

/** `--name=value` for each setting. One that is undefined is left to the server's own default. */
export const flagsOf = (settings) =>
  Object.entries(settings)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--${name}=${value}`);

function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** PostgreSQL gives each connection a process of its own, which leaves its parent's process group. */
function childrenOf(pid) {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim();
  const pairs = lines.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  return pairs.filter(([, parent]) => parent === pid).map(([child]) => child);
}

/**
 * Runs `program` in `home` until its log matches `ready`, and again if it ends with a log that
 * matches `busy`. `signals` names those for an orderly shutdown and for the quickest clean end.
 */
export async function startServer(home, { program, argsFor, ready, busy, signals, facts }) {
  let child;
  const launch = (extra) => {
    const stdio = ['ignore', 'ignore', 'pipe'];
    child = spawnOwned(program, argsFor(extra), { ...home.options, stdio });
    return new Promise((resolve, reject) => {
      let output = '';
      child.on('error', reject).on('close', () => {
        if (busy?.test(output)) resolve(false);
        else reject(new Error(`${program} exited:\n${output}`));
      });
      child.stderr.on('data', (chunk) => {
        output = (output + chunk).slice(-4000);
        if (ready.test(output)) resolve(true);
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
    ...facts,
    dir: home.dir,
    get pid() {
      return child.pid;
    },
    /** SIGKILL. `start` brings it back on the same port and folder, perhaps with more settings. */
    kill: () => end(() => signalAll('SIGKILL')),
    /** A fast shutdown, as before a planned restart. */
    shutDown: () => end(() => child.kill(signals.shutDown)),
    start,
    freeze: () => signalAll('SIGSTOP'),
    thaw: () => signalAll('SIGCONT'),
    async stop() {
      await end(() => {
        signalAll('SIGCONT');
        child.kill(signals.stop);
      });
      rmSync(home.dir, { recursive: true, force: true });
    },
  };
}
