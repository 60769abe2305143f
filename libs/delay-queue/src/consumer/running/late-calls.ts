import type { Clock } from '../../timers/clock.js';
import type { Attempt } from './attempt.js';

/** A late call gets this long to wind down, or its timeout again if that is less. */
const MAX_WIND_DOWN_MS = 1000;

interface Slots {
  readonly concurrency: number;
  readonly stuck: Set<unknown>;
}

/** With no slots at all, nothing is meant to start. */
const areTaken = (slots: number, stuck: Set<unknown>) => slots > 0 && stuck.size >= slots;

/**
 * Knows which of a handler's calls have outlasted their timeout. Each keeps its slot until it
 * settles, and is stuck once it has had time to wind down.
 */
export class LateCalls {
  /** Every call that has not settled and when it times out, the earliest first. */
  private readonly lateAtMs = new Map<readonly Attempt[], number>();
  private readonly stuck = new Set<readonly Attempt[]>();
  private readonly timers = new Set<() => void>();

  constructor(
    private readonly clock: Clock,
    private readonly timeoutMs: number,
    private readonly own: { readonly concurrency: number },
    private readonly pool: Slots | undefined,
    private readonly allStuck: () => void,
  ) {}

  get areAllStuck(): boolean {
    const { own, pool, stuck } = this;
    return (
      stuck.size > 0 &&
      (areTaken(own.concurrency, stuck) || (!!pool && areTaken(pool.concurrency, pool.stuck)))
    );
  }

  /** A message that hangs every time gets half of the slots, or its retries would take all. */
  forbid(attempts: readonly Attempt[]): boolean {
    const late = this.late();
    if (late.length < this.own.concurrency / 2) return false;
    const ids = new Set(attempts.map(({ id }) => id));
    return late.some((call) => call.some(({ id }) => ids.has(id)));
  }

  /** Returns the function to call when the call has settled. */
  watch(call: readonly Attempt[]): () => void {
    this.lateAtMs.set(call, this.clock.monotonicMs() + this.timeoutMs);
    let stopTimer = this.after(this.timeoutMs, () => {
      stopTimer = this.afterWindDown(() => {
        this.stuck.add(call);
        this.pool?.stuck.add(call);
        if (this.areAllStuck) this.allStuck();
      });
    });
    return () => {
      stopTimer();
      this.lateAtMs.delete(call);
      this.stuck.delete(call);
      this.pool?.stuck.delete(call);
    };
  }

  afterWindDown(work: () => void): () => void {
    return this.after(Math.min(this.timeoutMs, MAX_WIND_DOWN_MS), work);
  }

  close(): void {
    for (const stop of this.timers) stop();
  }

  /** By the clock, because a retry can arrive before the timer of `watch` has fired. */
  private late(): (readonly Attempt[])[] {
    const nowMs = this.clock.monotonicMs();
    const late = [];
    for (const [call, atMs] of this.lateAtMs) {
      if (atMs > nowMs) break;
      late.push(call);
    }
    return late;
  }

  private after(ms: number, work: () => void): () => void {
    const stop = this.clock.callAt(this.clock.monotonicMs() + ms, () => {
      this.timers.delete(stop);
      work();
    });
    this.timers.add(stop);
    return () => this.timers.delete(stop) && stop();
  }
}
