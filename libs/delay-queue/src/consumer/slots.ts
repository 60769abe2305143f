/** The place of one handler call within `concurrency`. */
export interface Slot {
  isHeld: boolean;
}

/** Counts a handler's calls against its concurrency, and knows which of them are stuck. */
export class Slots {
  private held = 0;
  /** With the ids of each call's messages. */
  private readonly stuck = new Map<Slot, readonly string[]>();

  constructor(private readonly concurrency: number) {}

  get free(): number {
    return this.concurrency - this.held;
  }

  get areAllStuck(): boolean {
    return this.stuck.size >= this.concurrency;
  }

  take(): Slot {
    this.held++;
    return { isHeld: true };
  }

  release(slot: Slot): void {
    if (!slot.isHeld) return;
    slot.isHeld = false;
    this.held--;
    if (this.stuck.size > 0) this.stuck.delete(slot);
  }

  /** A message holds one slot however many of its attempts hang, or its retries would take all. */
  markStuck(slot: Slot, ids: readonly string[]): void {
    for (const [earlier, earlierIds] of this.stuck) {
      if (earlierIds.some((id) => ids.includes(id))) this.release(earlier);
    }
    this.stuck.set(slot, ids);
  }
}
