// Duplicate checks, on Redis and in memory.
import { figure, perSecond, table } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { inTurns } from './tools.mjs';

/** Each workload's label. */
export const DUPLICATE_ROWS = {
  onRedis: '`isDuplicate` on Redis, 100 callers',
  bareSet: 'A bare `SET NX PX` through ioredis, 100 callers',
  inMemoryFilling: '`isDuplicate` in memory, filling to 940,000 entries',
  inMemoryScoped: '`isDuplicate` in memory, filling two scopes in turn',
  inMemoryFull: '`isDuplicate` in memory, full: each new id evicts one',
  bareMap: 'A bare `Map` with no expiry, filling to 940,000 entries',
};

export async function duplicates(rounds) {
  const results = await inTurns(Object.keys(DUPLICATE_ROWS), rounds, (work) =>
    runOnFreshRedis('duplicates', work),
  );
  const { crowded, spaced } = await runOnFreshRedis('duplicates', 'entryBytes');
  const rates = table(
    ['Work', 'Rate'],
    Object.values(DUPLICATE_ROWS).map((label, at) => [label, perSecond(results[at].value)]),
  );
  return (
    `${rates}\n\nIn memory, a 28-character id cut from a 2 KB body takes ${figure(crowded)} B when ids ` +
    `arrive at full speed, and ${figure(spaced)} B when each has a millisecond to itself.`
  );
}
