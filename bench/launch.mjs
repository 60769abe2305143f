import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { runOwned } from '../test/support/owned-process.mjs';
import { startRedis } from '../test/support/redis-server.mjs';
import { nameOfBuild } from './builds.mjs';

const TRIAL = fileURLToPath(new URL('trial.mjs', import.meta.url));
const TRIAL_TIMEOUT_MS = 20 * 60_000;

const MAX_STOLEN_PERCENT = 5;
const IS_LINUX = process.platform === 'linux';

const LAST_CORE = availableParallelism() - 1;

async function run(command, args, options) {
  const { code, signal, stdout, stderr } = await runOwned(command, args, options);
  if (code !== 0)
    throw new Error(`${command} ${args.join(' ')} ended with ${signal ?? code}:\n${stderr}`);
  return { stdout };
}

/** For each core, how long the host has kept it from this machine. Linux counts in hundredths. */
function stolenMs() {
  if (!IS_LINUX) return 0;
  return (readFileSync('/proc/stat', 'utf8').split(/\s+/)[8] * 10) / availableParallelism();
}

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

/**
 * Runs a workload in a fresh process. `build` chooses this library's code, in place of `--build`.
 * With `isApart`, the Redis `server` gets a core to itself. `postgres` or `mysql` is a database's URL.
 * `profilePath` turns the profiler on, and is where its files go, less their endings.
 */
export async function runTrial(file, work, trial = {}) {
  const { subject = 'ours', build = process.env.BENCH_BUILD, server, args = [], isApart } = trial;
  const { postgres, mysql, profilePath } = trial;
  const port = server?.port;
  const request = JSON.stringify({ file, work, subject, port, postgres, mysql, args, profilePath });
  const command = [process.execPath, '--expose-gc', TRIAL, request];
  const options = { timeout: TRIAL_TIMEOUT_MS, env: { ...process.env, BENCH_BUILD: build } };
  const before = { ms: performance.now(), stolenMs: stolenMs() };
  const { stdout } = await (isApart && IS_LINUX && LAST_CORE > 0
    ? runApart(server.pid, command, options)
    : run(command[0], command.slice(1), options));
  // A library may have logged before the result.
  const result = JSON.parse(stdout.split('\n').at(-1));
  result.stolenPercent = (100 * (stolenMs() - before.stolenMs)) / (performance.now() - before.ms);
  const shown = Object.entries(result).map(
    ([key, value]) => `${key} ${Number(value.toPrecision(3))}`,
  );
  const name = subject === 'ours' ? nameOfBuild(build) : subject;
  const given = args.map((arg) => (typeof arg === 'object' ? JSON.stringify(arg) : arg));
  console.log(`  ${[name, work, ...given].join(' ')}: ${shown.join(', ')}`);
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

/**
 * A trial is run once more if a virtual machine's host took much of its time, whichever queue it
 * measured and whatever it gave.
 */
export async function againIfStolen(once) {
  const result = await once();
  return result.stolenPercent > MAX_STOLEN_PERCENT ? once() : result;
}

export const runOnFreshRedis = (file, work, options) =>
  againIfStolen(() => withServers(1, ([server]) => runTrial(file, work, { ...options, server })));
