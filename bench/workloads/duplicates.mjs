import assert from 'node:assert/strict';
import { boot } from '../subjects/ours.mjs';
import { heapMegabytes, HOUR_MS, idOf, timeMs } from '../tools.mjs';

const RETRY_DISTANCE = 999;
const BODY_BYTES = 2048;

/** Every fourth call repeats an id, from 999 calls earlier once there have been so many. */
function idsWithRepeats(prefix, count) {
  const firstOf = (n) => (n % 4 < 3 ? n : n - (n < RETRY_DISTANCE ? 1 : RETRY_DISTANCE));
  const made = Array.from({ length: count }, (_, n) => prefix + idOf(firstOf(n)));
  // As a body parser hands them over: whole strings, made before the clock starts.
  return JSON.parse(JSON.stringify(made));
}

async function measure({ warmUp, count, callers }, isDuplicate) {
  const run = async (ids) => {
    let next = 0;
    let repeats = 0;
    const loop = async () => {
      while (next < ids.length) if (await isDuplicate(ids[next++])) repeats++;
    };
    globalThis.gc();
    const tookMs = await timeMs(() => Promise.all(Array.from({ length: callers }, loop)));
    assert.equal(repeats, ids.length / 4);
    return { value: (ids.length / tookMs) * 1000 };
  };
  await run(idsWithRepeats('w', warmUp));
  return run(idsWithRepeats('m', count));
}

const ON_REDIS = { warmUp: 50_000, count: 200_000, callers: 100 };
const FILLING = { warmUp: 250_000, count: 1_000_000, callers: 1 };

export async function onRedis({ port }) {
  const { duplicates } = await boot({ redis: { host: '127.0.0.1', port } });
  return measure(ON_REDIS, (id) => duplicates.isDuplicate(id));
}

export function bareSet({ redis }) {
  return measure(ON_REDIS, async (id) => !(await redis.set(id, '1', 'PX', 20_000, 'NX')));
}

const bootInMemory = () => boot({ store: 'memory', duplicates: { ttl: HOUR_MS } });

export async function inMemoryFilling() {
  const { duplicates } = await bootInMemory();
  return measure(FILLING, (id) => duplicates.isDuplicate(id));
}

export async function inMemoryScoped() {
  const { duplicates } = await bootInMemory();
  const options = [{ scope: 'stripe' }, { scope: 'wechat' }];
  return measure(FILLING, (id) => duplicates.isDuplicate(id, options[id.at(-1) % 2]));
}

export async function inMemoryFull() {
  const { duplicates } = await bootInMemory();
  await duplicates.isDuplicate('first');
  const result = await measure({ ...FILLING, warmUp: 1_500_000 }, (id) =>
    duplicates.isDuplicate(id),
  );
  assert.equal(await duplicates.forget('first'), false);
  return result;
}

/** What an app might write for itself: one look-up and one insertion, with no expiry. */
export function bareMap() {
  const seen = new Map();
  return measure(FILLING, async (id) => seen.has(id) || !seen.set(id, true));
}

/** Also shows that an id does not keep alive the text that it was cut from. */
export async function entryBytes() {
  const count = 200_000;
  const { duplicates } = await boot({ store: 'memory' });
  const bytesEach = async (scope, ttlOf) => {
    const before = heapMegabytes();
    for (let n = 0; n < count; n++) {
      const id = Buffer.alloc(BODY_BYTES, `${n} `).toString().slice(0, 28);
      assert.equal(await duplicates.isDuplicate(id, { scope, ttl: ttlOf(n) }), false);
    }
    const bytes = ((heapMegabytes() - before) * 1e6) / count;
    assert.ok(bytes < BODY_BYTES / 2);
    return bytes;
  };
  return {
    crowded: await bytesEach('crowded', () => HOUR_MS),
    spaced: await bytesEach('spaced', (n) => HOUR_MS + n),
  };
}
