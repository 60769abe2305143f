import type { Clock } from './clock.js';

/** A reading that misses the estimate by more than this shows a step, and not drift. */
const STEP_MS = 250;

/**
 * One server's clock, in terms of this process's monotonic one. The estimate errs on the
 * slow side: when it shows a time, the server has reached that time. So a sleep never ends early, and a
 * deadline that has passed here has passed there.
 */
export class ServerClock {
  /** The server's clock is ahead of ours by at least the first, and at most the second. */
  private leastMs = -Infinity;
  private mostMs = Infinity;

  constructor(
    private readonly local: Clock,
    /** Called once the estimate has followed a step of the server's clock, forward or back. */
    private readonly stepped: () => void,
  ) {}

  /** The server read `serverUs` at some moment between `sentAtMs` and now. */
  observe(serverUs: number, sentAtMs: number): void {
    const leastMs = serverUs / 1000 - this.local.monotonicMs();
    const mostMs = serverUs / 1000 - sentAtMs;
    const missMs = Math.max(leastMs - this.mostMs, this.leastMs - mostMs);
    if (missMs > 0) this.forget();
    this.leastMs = Math.max(this.leastMs, leastMs);
    this.mostMs = Math.min(this.mostMs, mostMs);
    if (missMs > STEP_MS) this.stepped();
  }

  forget(): void {
    this.leastMs = -Infinity;
    this.mostMs = Infinity;
  }

  toServerMs(monotonicMs: number): number {
    return monotonicMs + this.leastMs;
  }

  /** As `toServerMs`, but it errs on the fast side. */
  toLatestServerMs(monotonicMs: number): number {
    return monotonicMs + this.mostMs;
  }

  toMonotonicMs(serverUs: number): number {
    return serverUs / 1000 - this.leastMs;
  }
}
