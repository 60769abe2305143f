/** More writes than this in one window do not notify. */
const CROWD = { writes: 15, windowMs: 50 };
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
  private windowEndMs = 0;
  private writes = 0;
  private wasCrowded = false;

  constructor(private readonly ring: (news: News) => Promise<unknown>) {}

  /** Returns whether the write that is being made should notify. */
  noteWrite(canNotify: boolean): boolean {
    const nowMs = performance.now();
    if (nowMs >= this.windowEndMs) {
      this.wasCrowded = this.writes > CROWD.writes && nowMs < this.windowEndMs + CROWD.windowMs;
      [this.windowEndMs, this.writes] = [nowMs + CROWD.windowMs, 0];
    }
    const notifies = ++this.writes <= CROWD.writes && !this.wasCrowded && canNotify;
    const news = notifies ? 'notified' : 'silent';
    if (nowMs - this.rungAtMs[news] >= RING_GAP_MS) {
      this.rungAtMs[news] = nowMs;
      // After a failure the next write tries again, and `recheck` finds this one.
      this.ring(news).catch(() => (this.rungAtMs[news] = -Infinity));
    }
    return notifies;
  }
}
