import { setTimeout as sleep } from 'node:timers/promises';
import { trueNow } from './history.mjs';

const PERIOD_MS = 20;
const LEAST_STALL_MS = 30;

let blockedMs = 0;

/** Blocks the event loop on purpose, as a long computation does, but uses no CPU. */
export function block(ms) {
  blockedMs += ms;
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/**
 * Records each time that a busy machine holds up this process, or the `probe` that it awaits. The
 * checker needs that to tell a slow machine from a slow library. Time in `block` does not count.
 * Returns a function that ends the watch.
 */
export function watchStalls(record, probe = () => {}) {
  let isOver = false;
  const watching = (async () => {
    for (let from = trueNow(); !isOver; blockedMs = 0) {
      await sleep(PERIOD_MS);
      await probe();
      const at = trueNow();
      const ms = at - from - PERIOD_MS - blockedMs;
      if (ms >= LEAST_STALL_MS) void record({ is: 'stall', from, at, ms });
      from = at;
    }
  })();
  return () => ((isOver = true), watching);
}
