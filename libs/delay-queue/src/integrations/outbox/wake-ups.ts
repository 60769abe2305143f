/** Writes notify while they come no faster than this, or in a burst of up to so many. */
const CROWD = { perMs: 0.3, burst: 15 };
const RING_GAP_MS = 1000;

/** What the relay is told: that rows may commit, with a NOTIFY or with none; or that a flush waits. */
export type News = 'notified' | 'silent' | 'flush';

/**
 * Tells the relay of this process's writes. Nothing here can see a commit, so the relay is told that
 * some may come, and then keeps looking for a while.
 *
 * A NOTIFY in the transaction is quicker. But it holds a server-wide lock until the commit is on disk,
 * so transactions that notify commit one by one, and a busy process does without.
 */
export class WakeUps {
  private readonly rungAtMs = { notified: -Infinity, silent: -Infinity };
  /** A leaky bucket of writes. */
  private level = 0;
  private lastWriteMs = 0;

  constructor(private readonly ring: (news: News) => Promise<unknown>) {}

  /** Returns whether the write that is being made should notify. */
  noteWrite(canNotify: boolean): boolean {
    const nowMs = performance.now();
    const left = Math.max(0, this.level - (nowMs - this.lastWriteMs) * CROWD.perMs);
    [this.level, this.lastWriteMs] = [Math.min(left + 1, CROWD.burst * 2), nowMs];
    const notifies = canNotify && this.level <= CROWD.burst;
    const news = notifies ? 'notified' : 'silent';
    if (nowMs - this.rungAtMs[news] >= RING_GAP_MS) {
      this.rungAtMs[news] = nowMs;
      // After a failure the next write tries again, and `recheck` finds this one.
      this.ring(news).catch(() => (this.rungAtMs[news] = -Infinity));
    }
    return notifies;
  }
}
