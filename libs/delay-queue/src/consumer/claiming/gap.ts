import type { Claim } from '../../store/queue-store.js';

const FIRST_MS = 1;
const LONGEST_MS = 20;
const SHARE_AFTER_WIN = 0.9;

/**
 * On a busy topic, every idle consumer would claim for each message, and all but one in vain. So one
 * that has lost such a race leaves a gap before its next claim. One that is alone never loses.
 */
export class Gap {
  /** Monotonic. */
  endMs = -Infinity;
  private lengthMs = 0;
  private winner: string | undefined;

  note({ messages, winner }: Claim, nowMs: number): void {
    if (messages.length > 0) {
      this.lengthMs *= SHARE_AFTER_WIN;
    } else if (winner && this.winner !== undefined && winner !== this.winner) {
      this.lengthMs = Math.min(Math.max(FIRST_MS, 2 * this.lengthMs), LONGEST_MS);
      // Jittered, so that the losers do not come back together.
      this.endMs = nowMs + this.lengthMs * (0.5 + Math.random());
    }
    this.winner = winner ?? this.winner;
  }
}
