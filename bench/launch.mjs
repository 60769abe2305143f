import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { startRedis } from '../test/support/redis-server.mjs';

const TRIAL = fileURLToPath(new URL('trial.mjs', import.meta.url));
const TRIAL_TIMEOUT_MS = 20 * 60_000;

const run = promisify(execFile);
const LAST_CORE = availableParallelism() - 1;

/** Otherwise Linux often wakes Node on Redis's core, in the middle of a script that is being timed. */
async function runApart(redisPid, command, options) {
  const moveRedis = (cores) => run('taskset', ['-a', '-p', '-c', cores, redisPid]);
  await moveRedis('0');
  try {
    return await run('taskset', ['-c', `1-${LAST_CORE}`, ...command], options);
  } finally {
    await moveRedis(`0-${LAST_CORE}`);
  }
}

/** Runs a workload in a fresh process. With `isApart`, the Redis `server` gets a core to itself. */
export async function runTrial(file, work, { subject = 'ours', server, args = [], isApart } = {}) {
  const request = JSON.stringify({ file, work, subject, port: server?.port, args });
  const command = [process.execPath, '--expose-gc', TRIAL, request];
  const options = { timeout: TRIAL_TIMEOUT_MS };
  const { stdout } = await (isApart && process.platform === 'linux' && LAST_CORE > 0
    ? runApart(server.pid, command, options)
    : run(command[0], command.slice(1), options));
  // A library may have logged before the result.
  const result = JSON.parse(stdout.split('\n').at(-1));
  const shown = Object.entries(result).map(
    ([key, value]) => `${key} ${Number(value.toPrecision(3))}`,
  );
  console.log(`  ${[subject, work, ...args].join(' ')}: ${shown.join(', ')}`);
  return result;
}

/** Calls `use` with that many fresh servers. */
export async function withServers(count, use) {
  const servers = [];
  try {
    while (servers.length < count) servers.push(await startRedis());
    return await use(servers);
  } finally {
    for (const server of servers) await server.stop();
  }
}

export const runOnFreshRedis = (file, work, options) =>
  withServers(1, ([server]) => runTrial(file, work, { ...options, server }));
