import { setImmediate as nextTurn } from 'node:timers/promises';

/** A monotonic clock that moves only when a test moves it. */
export class TestClock {
  nowMs = 0;
  blockedMs = 0;
  timers = [];

  monotonicMs() {
    return this.nowMs;
  }

  callAt(atMs, callback) {
    const timer = { atMs, callback };
    this.timers.splice(this.timers.findLastIndex((one) => one.atMs <= atMs) + 1, 0, timer);
    return () => void (this.timers = this.timers.filter((one) => one !== timer));
  }

  /** Time passes, and nothing runs. */
  block(ms) {
    this.nowMs += ms;
    this.blockedMs += ms;
  }

  /** Time passes. As in Node, timers that are due together fire in one turn of the event loop. */
  async pass(ms) {
    const endMs = this.nowMs + ms;
    for (;;) {
      await nextTurn();
      if (!(this.timers[0]?.atMs <= endMs)) break;
      this.nowMs = Math.max(this.nowMs, this.timers[0].atMs);
      while (this.timers[0]?.atMs <= this.nowMs) this.timers.shift().callback();
    }
    this.nowMs = endMs;
  }
}
