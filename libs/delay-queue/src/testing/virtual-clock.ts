import { type Placed, Timeline } from '../store/memory/timeline.js';
import type { Clock } from '../timers/clock.js';

interface Timer extends Placed {
  readonly callback: () => void;
}

/** A clock that stands still until it is stepped. It only ever shows whole milliseconds. */
export class VirtualClock implements Clock {
  private readonly timers = new Timeline<Timer>();
  private lastOrder = 0;

  constructor(private nowMs: number) {}

  epochMs(): number {
    return this.nowMs;
  }

  monotonicMs(): number {
    return this.nowMs;
  }

  callAt(atMs: number, callback: () => void): () => void {
    const timer = { placeMs: 0, order: ++this.lastOrder, callback };
    this.timers.add(timer, Math.max(this.nowMs, Math.ceil(atMs)));
    return () => this.timers.remove(timer);
  }

  /** Moves to the next timer and fires all of that instant; or, with none left, to the limit. */
  step(limitMs: number): boolean {
    const hasTimer = this.timers.firstMs <= limitMs;
    this.nowMs = Math.min(this.timers.firstMs, limitMs);
    for (let timer; (timer = this.timers.shift(this.nowMs));) timer.callback();
    return hasTimer;
  }
}
