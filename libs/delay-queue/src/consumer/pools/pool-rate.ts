import { HOLD_MS } from '../../store/permit-store.js';
import { Alarm } from '../../timers/clock.js';
import { mayHaveLanded } from '../../values/errors.js';
import { uniqueId } from '../../values/id.js';
import type { RateLimit } from '../../values/limits.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import { Permits } from './permits.js';

/** Asks the store for the permits of a pool's rate limit, and knows when that is worth doing. */
export class PoolRate {
  private opensAtMs = -Infinity;
  private isAsking = false;
  private readonly alarm: Alarm;
  private unwatch?: () => void;

  /** `mayBeOpen` is called when `isOpen` may have changed. */
  constructor(
    private readonly context: ConsumerContext,
    private readonly pool: string,
    readonly rateLimit: RateLimit,
    private readonly mayBeOpen: () => void,
  ) {
    this.alarm = new Alarm(context.clock, mayBeOpen);
  }

  isOpen(): boolean {
    if (this.isAsking) return false;
    if (this.opensAtMs <= this.context.clock.monotonicMs()) return true;
    this.alarm.set(this.opensAtMs);
    return false;
  }

  /** Resolves to `undefined` if there are none just now. */
  async take(wanted: number): Promise<Permits | undefined> {
    const { permits: store, clock } = this.context;
    const hold = { pool: this.pool, rateLimit: this.rateLimit, token: uniqueId() };
    // If this fails they lapse, and all count as used.
    const spend = (used: number) => void store.spend(hold, used).catch(() => {});
    const untilMs = clock.monotonicMs() + HOLD_MS;
    this.unwatch ??= store.watch(this.pool, (atMs) => this.openBy(atMs));
    this.isAsking = true;
    // News can overtake the reply, so the earlier of the two times counts.
    this.opensAtMs = Infinity;
    let opensAtMs = -Infinity;
    try {
      const answer = await store.take(hold, wanted);
      opensAtMs = answer.opensAtMs;
      return answer.count > 0 ? new Permits(answer.count, untilMs, spend) : undefined;
    } catch (error) {
      if (mayHaveLanded(error)) spend(0);
      throw error;
    } finally {
      this.isAsking = false;
      this.openBy(opensAtMs);
    }
  }

  close(): void {
    this.alarm.clear();
    this.unwatch?.();
  }

  private openBy(atMs: number): void {
    this.opensAtMs = Math.min(this.opensAtMs, atMs);
    this.mayBeOpen();
  }
}
