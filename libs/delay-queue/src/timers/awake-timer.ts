import { Alarm, type Clock } from './clock.js';

/** However long the process is blocked, that uses up at most this share of a timeout. */
const STEP_SHARE = 1 / 8;

/**
 * A timer for waiting on Redis, which does not count the time when this process was blocked and so
 * could neither send nor read. It moves in short steps, and its time stands still from the moment
 * that a step should have ended until it does. So its time never runs faster than the clock's.
 */
export class AwakeTimer {
  private readonly alarm: Alarm;
  private ringAtMs = Infinity;
  /** By `clock`. */
  private stepEndMs = Infinity;
  private blockedMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly timeoutMs: number,
    private readonly ring: () => void,
  ) {
    this.alarm = new Alarm(clock, () => this.endStep());
  }

  /** Blocks are left out only while the timer is set. */
  nowMs(): number {
    return Math.min(this.clock.monotonicMs(), this.stepEndMs) - this.blockedMs;
  }

  /** `atMs` is in terms of `nowMs`. */
  setNoLaterThan(atMs: number): void {
    if (atMs < this.ringAtMs) this.set(atMs);
  }

  clear(): void {
    this.set(Infinity);
  }

  private set(atMs: number): void {
    const clockMs = this.clock.monotonicMs();
    this.blockedMs += Math.max(0, clockMs - this.stepEndMs);
    const leftMs = Math.max(0, atMs - (clockMs - this.blockedMs));
    const stepMs = Math.ceil(Math.min(leftMs, this.timeoutMs * STEP_SHARE));
    this.ringAtMs = atMs;
    this.stepEndMs = atMs === Infinity ? Infinity : clockMs + stepMs;
    this.alarm.set(this.stepEndMs);
  }

  private endStep(): void {
    if (this.nowMs() < this.ringAtMs) return this.set(this.ringAtMs);
    this.clear();
    this.ring();
  }
}
