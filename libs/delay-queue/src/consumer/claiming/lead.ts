import type { Clock } from '../../timers/clock.js';
import { uniqueId } from '../../values/id.js';

/** How long an announcement holds, and so the most that a frozen leader delays a message. */
const LEAD_MS = 200;
/** A leader that leaves a due message unclaimed for this long steps down. */
const PATIENCE_MS = 20;
/** It then leaves the lead to others for this long, since its handlers are likely to be slow again. */
const REST_MS = 10_000;
/** One that was this late was blocked, and could not even say so. That costs more, so it rests longer. */
const BLOCKED_MS = 50;
const REST_AFTER_BLOCK_MS = 600_000;

/**
 * On a busy topic, every idle consumer would wake for each message, and all but one in vain. So the
 * one that is getting the messages announces that it leads, and the others stand by meanwhile.
 * This only saves claims: any consumer may still claim at any time.
 */
export class Lead {
  /** Until when another consumer leads. */
  othersUntilMs = -Infinity;
  private ownUntilMs = -Infinity;
  private lastWinMs = -Infinity;
  private restUntilMs = -Infinity;
  private readonly name = uniqueId();

  constructor(
    private readonly clock: Clock,
    private readonly announce: (name: string, forMs: number) => void,
  ) {}

  /** All consumers hear announcements in one order, so they agree that the last one counts. */
  heard(name: string, untilMs: number): void {
    const endMs = Math.min(untilMs, this.clock.monotonicMs() + LEAD_MS);
    this.ownUntilMs = name === this.name ? endMs : -Infinity;
    this.othersUntilMs = name === this.name ? -Infinity : endMs;
  }

  /** A claim has taken all that was due. Two of those in quick succession show a busy topic. */
  won(nowMs: number): void {
    const isBusy = nowMs - this.lastWinMs < LEAD_MS;
    this.lastWinMs = nowMs;
    if (!isBusy || nowMs < this.restUntilMs || this.ownUntilMs - nowMs > LEAD_MS / 2) return;
    this.ownUntilMs = nowMs + LEAD_MS;
    this.announce(this.name, LEAD_MS);
  }

  /** Steps down if a message has been due for too long. Returns when to ask again, if ever. */
  keepUpWith(dueAtMs: number): number {
    if (dueAtMs >= this.ownUntilMs) return Infinity;
    const nowMs = this.clock.monotonicMs();
    if (nowMs < dueAtMs + PATIENCE_MS) return dueAtMs + PATIENCE_MS;
    // A backlog has no time, and is no block.
    const wasBlocked = dueAtMs > -Infinity && nowMs > dueAtMs + BLOCKED_MS;
    this.stepDown(wasBlocked ? REST_AFTER_BLOCK_MS : REST_MS);
    return Infinity;
  }

  stepDown(restMs = REST_MS): void {
    const nowMs = this.clock.monotonicMs();
    if (nowMs < this.ownUntilMs) this.announce(this.name, 0);
    this.ownUntilMs = -Infinity;
    this.restUntilMs = Math.max(this.restUntilMs, nowMs + restMs);
  }
}
