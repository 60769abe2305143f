import type { Events } from '../../../reporting/events.js';
import type { Log } from '../../../values/log.js';

/** A connection that keeps coming and going is logged at most this often. */
const QUIET_MS = 10_000;

/** Tells of an outage once when it starts and once when it ends, however many retries it takes. */
export class OutageReporter {
  private outage?: { sinceMs: number; isLogged: boolean };
  private loggedAtMs = -Infinity;

  constructor(
    private readonly address: string,
    private readonly log: Log,
    private readonly events: Events,
  ) {}

  /** `error` is why some connection is down, if one is. */
  update(error: Error | undefined): void {
    const nowMs = performance.now();
    if (error) {
      if (!this.outage) {
        this.outage = { sinceMs: nowMs, isLogged: false };
        this.events.emit('storeDown', { error });
      }
      if (!this.outage.isLogged && nowMs - this.loggedAtMs >= QUIET_MS) {
        this.outage.isLogged = true;
        this.loggedAtMs = nowMs;
        this.log.warn(`Redis at ${this.address} is unavailable (${error.message}). Reconnecting.`);
      }
    } else if (this.outage) {
      const downMs = Math.round(nowMs - this.outage.sinceMs);
      if (this.outage.isLogged)
        this.log.log(`Redis at ${this.address} is back after ${downMs} ms.`);
      this.outage = undefined;
      this.events.emit('storeUp', { downMs });
    }
  }
}
