// How both stores bear a large backlog. Each section resolves to Markdown.
import assert from 'node:assert/strict';
import { figure, ms, perSecond, table } from './format.mjs';
import { runOnFreshRedis, runTrial, withServers } from './launch.mjs';
import { inTurns } from './tools.mjs';

const WRITES = ['schedule', 'reschedule', 'cancel'];
/** More would finish the resizing that they are meant to measure. */
const ROUNDS_WHILE_RESIZING = 3;
const SCRIPT_HEADINGS = ['Scripts', 'Over 10 ms', 'Longest'];

const ratesInTurns = (work, cases, rounds) =>
  inTurns(cases, rounds, (one) => runTrial('growth', work, one));

function rateBeside(base, result, key) {
  const slowdown = result === base ? '' : ` (${(base[key] / result[key]).toFixed(2)}×)`;
  return perSecond(result[key]) + slowdown;
}

function scriptCells(...results) {
  const total = (key) => results.reduce((sum, result) => sum + result[key], 0);
  const longestMs = Math.max(...results.map((result) => result.longestMs));
  return [figure(total('scripts')), total('tooLong'), ms(longestMs)];
}

export function growth(rounds) {
  const backlogs = [100_000, 1_000_000, 10_000_000];
  return withServers(backlogs.length, async (servers) => {
    const cases = backlogs.map((backlog, at) => ({ server: servers[at], args: [backlog] }));
    const scriptTimes = cases.map(() => []);
    const timeScripts = async (work) => {
      for (const [at, one] of cases.entries()) {
        scriptTimes[at].push(await runTrial('growth', work, { ...one, isApart: true }));
      }
    };

    await timeScripts('grow');
    const resizing = await ratesInTurns(
      'atBacklog',
      [cases[0], cases.at(-1)],
      ROUNDS_WHILE_RESIZING,
    );
    await timeScripts('finishResizing');
    const settled = await ratesInTurns('atBacklog', cases, rounds);
    await timeScripts('scriptsAtBacklog');

    const columns = [...settled.map((result) => [settled[0], result]), resizing];
    const row = (label, show) => [label, ...columns.map(([base, result]) => show(result, base))];
    const speeds = table(
      ['Pending', ...backlogs.map(figure), `${figure(backlogs.at(-1))}, resizing`],
      [
        row('Boot with a handler', ({ bootMs }) => ms(bootMs)),
        row('Heap after boot', ({ heap }) => `${figure(heap)} MB`),
        ...[...WRITES, 'drain'].map((key) => row(key, (one, base) => rateBeside(base, one, key))),
        row('`counts`', ({ countsMs }) => ms(countsMs)),
        row('`list`, 50 from the middle', ({ listMs }) => ms(listMs)),
      ],
    );
    const scripts = table(
      ['Filling, then all of the above', ...SCRIPT_HEADINGS],
      backlogs.map((backlog, at) => [figure(backlog), ...scriptCells(...scriptTimes[at])]),
    );
    const [, { freedMb }] = scriptTimes.at(-1);
    assert.ok(freedMb > 1, 'Redis was not resizing, so the last column is mislabelled');
    return `${speeds}\n\nThe resizing ended after its column was measured, and freed ${figure(freedMb)} MB.\n\n${scripts}`;
  });
}

export async function extremes() {
  const run = (work) => runOnFreshRedis('growth', work, { isApart: true });
  const flood = await run('flood');
  const large = await run('largePayloads');
  const bare = await run('bareLargeWrites');
  const purge = await run('purge');
  const quiet = `p99 lateness of a quiet topic beside it: ${ms(flood.quietLateMs)}`;
  return table(
    ['Case', ...SCRIPT_HEADINGS, 'Also'],
    [
      ['A million due at once', ...scriptCells(flood), quiet],
      ['1 MiB payloads: schedule, cancel, drain', ...scriptCells(large), ''],
      ['For scale: a script that only stores 1 MiB', ...scriptCells(bare), ''],
      ['`purge` of a million', ...scriptCells(purge), `takes ${figure(purge.purgeMs / 1000)} s`],
    ],
  );
}

export async function memory(rounds) {
  const backlogs = [10_000, 100_000, 1_000_000];
  const cases = backlogs.map((backlog) => ({ args: [backlog] }));
  const results = await ratesInTurns('inMemory', cases, rounds);
  const { before, after } = await runTrial('growth', 'heartbeats');
  const rates = table(
    ['Pending', ...backlogs.map(figure)],
    WRITES.map((key) => [key, ...results.map((result) => rateBeside(results[0], result, key))]),
  );
  return (
    `${rates}\n\nTwo million heartbeats from 10,000 devices take the heap from ` +
    `${figure(before)} MB to ${figure(after)} MB.`
  );
}
