import { created, run, trouble, verdictOn } from './made-up.js';
import { LEASE_MS, POOL } from './plan.mjs';

const { concurrency, rateLimit } = POOL.limits;

/** A message for each of these runs, on the pool's topics in turn. */
const pooled = (...runs) =>
  runs.flat().flatMap(({ at, claimedAt = at, ...fields }, index) => {
    const own = { topic: POOL.topics[index % 2], id: `m${index}` };
    return [...created(own), ...run(0, claimedAt, { caller: 'c2.0', ...own, at, ...fields })];
  });
/** One after another, from the time `from`. */
const fullWindow = (from) => Array.from({ length: rateLimit.max }, (_, at) => ({ at: from + at }));
const fullPool = (fields = {}) => Array(concurrency).fill({ at: 10, lasts: 50, ...fields });

const THAWED_AT = 2 * LEASE_MS;
const heldUp = [fullWindow(THAWED_AT - 50), { claimedAt: 10, at: THAWED_AT }];
const freeze = (on) => [trouble(on, 10, THAWED_AT, 'consumer frozen')];

describe('the chaos checker, on the pool', () => {
  it.each([
    ['one start too many', [pooled(fullWindow(10), { at: 9 + rateLimit.per })]],
    ['one too many in another process', [pooled(fullWindow(10), { at: 50, caller: 'c3.0' })]],
    ['a start that was claimed in an earlier window', [pooled(...heldUp)]],
    ['such a start while another process was frozen', [pooled(...heldUp), freeze('c3')]],
  ])('reports "over the pool\'s rate limit" for %s', (_case, events) => {
    expect(verdictOn(events).kinds).toEqual(["over the pool's rate limit"]);
  });

  it.each([
    ['one call too many', pooled(fullPool(), { at: 59 })],
    [
      'calls that a kill then cut short',
      pooled(fullPool().slice(1), { at: 10, lasts: Infinity }, { at: 20 }),
    ],
  ])('reports "over the pool\'s concurrency" for %s', (_case, events) => {
    expect(verdictOn([events]).kinds).toContain("over the pool's concurrency");
  });

  it.each([
    [
      'a start as the window ends',
      [pooled(fullWindow(10), { at: 10 + rateLimit.per })],
      { poolStarts: rateLimit.max + 1, poolWindowsFilled: 2 },
    ],
    ['a start that a freeze held up', [pooled(...heldUp), freeze('c2')], { poolStartsFrozen: 1 }],
    ['a call as another ends', [pooled(fullPool(), { at: 60 })], { poolsFilled: 1 }],
    [
      'a full pool in each process',
      [pooled(fullPool(), fullPool({ caller: 'c2.1' }))],
      { poolsFilled: 2 },
    ],
  ])('accepts %s', (_case, events, figures) => {
    expect(verdictOn(events)).toMatchObject({ kinds: [], figures });
  });
});
