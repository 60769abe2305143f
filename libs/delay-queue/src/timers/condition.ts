import type { Clock } from './clock.js';

/** Lets callers await a state of its owner, who calls `check` whenever that may have changed. */
export class Condition {
  private readonly waiters = new Set<() => void>();

  constructor(private readonly clock: Clock) {}

  /** Resolves to true once `holds` does, or to false at the deadline (monotonic). */
  until(holds: () => boolean, deadlineMs: number): Promise<boolean> {
    if (holds()) return Promise.resolve(true);
    return new Promise((resolve) => {
      const end = (held: boolean) => {
        this.waiters.delete(waiter);
        cancel();
        resolve(held);
      };
      const waiter = () => holds() && end(true);
      const cancel = this.clock.callAt(deadlineMs, () => end(false));
      this.waiters.add(waiter);
    });
  }

  check(): void {
    if (this.waiters.size > 0) for (const waiter of this.waiters) waiter();
  }
}
