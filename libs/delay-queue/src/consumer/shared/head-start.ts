/** A call that took longer has waited out an outage. */
const STALL_MS = 250;
/** Claims that are always slow must still deliver, so after one, stalls are ignored for this many times as long. */
const REST_FACTOR = 5;

/**
 * Keeps this process from starting messages while its outbox catches up, since the rows that waited
 * out an outage may cancel them. Without an outbox it does nothing.
 */
export class HeadStart {
  /** Set by the outbox. It takes a bounded time, and never rejects. */
  catchUp: (() => Promise<unknown>) | undefined;
  private held: Set<{ poke(): void }> | undefined;
  private restsUntilMs = 0;

  begin(followsStall = false): void {
    if (!this.catchUp || this.held) return;
    const held = (this.held = new Set());
    const startMs = performance.now();
    void this.catchUp().then(() => {
      const endMs = performance.now();
      if (followsStall) this.restsUntilMs = endMs + STALL_MS + (endMs - startMs) * REST_FACTOR;
      this.held = undefined;
      for (const loop of held) loop.poke();
    });
  }

  /** Whether a loop must wait. If so, it is poked at the end. */
  holds(loop: { poke(): void }): boolean {
    return !!this.held?.add(loop);
  }

  nowMs(): number {
    return this.catchUp ? performance.now() : 0;
  }

  /** Whether a claim, which was sent at `sinceMs` and has just been answered, came too soon. */
  precedes(sinceMs: number, followsFailure: boolean): boolean {
    const hasStalled = sinceMs >= this.restsUntilMs && this.nowMs() - sinceMs > STALL_MS;
    if (followsFailure || hasStalled) this.begin(hasStalled);
    return !!this.held;
  }

  /** Learns of a stall from a call of the outbox's, which may have waited far longer than any claim. */
  readonly watch = <Result>(call: Promise<Result>): Promise<Result> => {
    const sinceMs = this.nowMs();
    call.then(
      () => this.precedes(sinceMs, false),
      () => {},
    );
    return call;
  };
}
