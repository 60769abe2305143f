import { afterTick, deferOnce } from '../../../timers/defer-once.js';

const MAX_BYTES = 4 * 1024 * 1024;

/**
 * Limits the payloads that await replies on one connection, whichever lanes sent them. Whatever
 * is sent next queues behind them while its deadline runs, and that may be a lease's renewal.
 */
export class SendWindow {
  /** Once closed, it opens first for those that wait. */
  isOpen = true;
  /** Rises as Redis accepts payloads, which tells a lane that its wait is not for Redis. */
  acceptedBytes = 0;
  private bytes = 0;
  private readonly waiting = new Set<() => void>();
  private readonly openAfterTick = deferOnce(afterTick, () => this.open());

  take(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes >= MAX_BYTES) this.isOpen = false;
  }

  giveBack(bytes: number, wasAccepted: boolean): void {
    this.bytes -= bytes;
    if (wasAccepted) this.acceptedBytes += bytes;
    if (!this.isOpen) this.openAfterTick();
  }

  /** Calls `send` once, when it is open and those that asked earlier have had their turn. */
  whenOpen(send: () => void): void {
    this.waiting.add(send);
  }

  private open(): void {
    this.isOpen = this.bytes < MAX_BYTES;
    for (const send of this.waiting) {
      if (!this.isOpen) return;
      this.waiting.delete(send);
      send();
    }
  }
}
