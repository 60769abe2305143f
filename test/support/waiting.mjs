import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

export function deferred() {
  let resolve, reject;
  const promise = new Promise((...settlers) => ([resolve, reject] = settlers));
  return { promise, resolve, reject };
}

/** Resolves to the first truthy result of `check`. For states that raise no event. */
export async function until(check, timeoutMs = 20_000) {
  const startMs = performance.now();
  for (;;) {
    const result = await check();
    if (result) return result;
    const waitedMs = performance.now() - startMs;
    if (waitedMs > timeoutMs) throw new Error(`Still false after ${timeoutMs} ms: ${check}`);
    // A long wait looks less often, and leaves the cores to what it waits for.
    await sleep(waitedMs < 500 ? 5 : 25);
  }
}

/** Collects items, and lets a test await each in turn. */
export function inbox() {
  const items = [];
  let arrival = deferred();
  let read = 0;
  return {
    items,
    push(item) {
      items.push(item);
      arrival.resolve();
      arrival = deferred();
    },
    async next() {
      const at = read++;
      while (items.length <= at) await arrival.promise;
      return items[at];
    },
  };
}
