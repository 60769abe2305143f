const ADDS_PER_COPY = 1024;

/**
 * Says when to replace a `Map` or `Set` with a copy, if its entries come and go quickly.
 *
 * V8 rebuilds the table of such a collection all the time, and once the table is in the old
 * generation, so is each of its successors. The discarded ones keep every entry that passed through
 * alive until a full collection. A copy starts young again.
 */
export class Turnover {
  private adds = 0;

  /** Call for each entry added. A larger collection waits longer, so the cost per entry is flat. */
  isCopyDue(size: number): boolean {
    if (++this.adds < ADDS_PER_COPY + size) return false;
    this.adds = 0;
    return true;
  }
}
