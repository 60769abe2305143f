import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { ownedFolder, spawnOwned } from './owned-process.mjs';
import { freePort } from './ports.mjs';

export { freePort };

/** Set REDIS_SERVER to test against another build, such as valkey-server. */
export const REDIS_SERVER = process.env.REDIS_SERVER || 'redis-server';

/** Resolves to the process once it has printed `ready`. */
export function launch(args, ready = /Ready to accept connections/i) {
  const child = spawnOwned(REDIS_SERVER, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  return new Promise((resolve, reject) => {
    let output = '';
    child.on('error', (cause) => {
      reject(new Error(`Cannot start ${REDIS_SERVER}. \`npm run verify\` installs it.`, { cause }));
    });
    child.on('exit', () => reject(new Error(`${REDIS_SERVER} exited:\n${output}`)));
    child.stdout.on('data', (chunk) => {
      output = (output + chunk).slice(-4000);
      if (ready.test(output)) resolve(child);
    });
  });
}

export async function killProcess(child) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill('SIGKILL');
  await once(child, 'exit');
}

/** A real server on a free loopback port, with its own folder. `args` are extra server options. */
export async function startRedis(args = []) {
  const dir = ownedFolder('dq-redis-');
  const base = ['--bind', '127.0.0.1', '--dir', dir, '--save', ''];
  const port = await freePort();
  let child;
  const start = async (extra = [], ready) => {
    child = await launch([...base, '--port', `${port}`, ...args, ...extra], ready);
  };
  await start();

  const kill = () => killProcess(child);
  return {
    port,
    dir,
    url: `redis://127.0.0.1:${port}`,
    get pid() {
      return child.pid;
    },
    /** SIGKILL. `start` brings it back on the same port and folder, perhaps with more options. */
    kill,
    start,
    async stop() {
      await kill();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
