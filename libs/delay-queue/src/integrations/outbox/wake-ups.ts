import { Alarm, systemClock } from '../../timers/clock.js';

/** A write that follows another this closely does not notify. */
const CROWDED_MS = 5;
const GAP_MS = { least: 2, underLoad: 50 };

/**
 * Decides how the relay learns of a commit. A NOTIFY in the transaction is the quickest way, but it
 * holds a server-wide lock until the commit is on disk, so transactions that notify commit one by one.
 *
 * So only a write that comes alone carries one. For the rest, this process wakes the relay from
 * outside. It cannot see their commits, so it does that again and again, ever less often.
 */
export class WakeUps {
  private lastWriteMs = -Infinity;
  private lastSilentMs = 0;
  private silentWrites = 0;
  private notBeforeMs = 0;
  private readonly alarm = new Alarm(systemClock, () => this.ring());

  constructor(
    private readonly wake: () => void,
    private readonly recheckMs: number,
  ) {}

  /** Returns whether the write that is being made should notify. */
  noteWrite(): boolean {
    const nowMs = performance.now();
    const isAlone = nowMs - this.lastWriteMs >= CROWDED_MS;
    this.lastWriteMs = nowMs;
    if (isAlone) return true;
    this.lastSilentMs = nowMs;
    this.silentWrites++;
    this.alarm.setNoLaterThan(Math.max(nowMs + GAP_MS.least, this.notBeforeMs));
    return false;
  }

  close(): void {
    this.alarm.clear();
  }

  private ring(): void {
    const nowMs = performance.now();
    const quietMs = nowMs - this.lastSilentMs;
    // Under load, larger batches cost the database less.
    this.notBeforeMs = nowMs + Math.min(GAP_MS.underLoad, GAP_MS.least * (this.silentWrites || 1));
    this.silentWrites = 0;
    if (quietMs / 2 < this.recheckMs)
      this.alarm.set(Math.max(this.notBeforeMs, nowMs + quietMs / 2));
    this.wake();
  }
}
