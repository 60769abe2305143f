const MIN_SLOTS = 64;

/**
 * Finds 32-bit numbers by a non-zero 32-bit hash, which several may share. Unlike a `Map`, it holds
 * no strings, so a look-up costs one cache miss and the garbage collector has nothing to visit.
 * Linear probing, at most half full.
 */
export class HashIndex {
  size = 0;
  /** A hash, or 0 in an empty slot, then its number. */
  private slots = new Int32Array(2 * MIN_SLOTS);

  /** The first slot with this hash, or the next one `after` such a slot. -1 if there is none. */
  seek(hash: number, after = (hash << 1) - 2): number {
    const { slots } = this;
    for (let at = this.wrap(after + 2); slots[at] !== 0; at = this.wrap(at + 2)) {
      if (slots[at] === hash) return at;
    }
    return -1;
  }

  numberAt(slot: number): number {
    return this.slots[slot + 1]!;
  }

  add(hash: number, number: number): void {
    if (++this.size * 4 > this.slots.length) this.resize(this.slots.length * 2);
    this.place(hash, number);
  }

  /** The pair must be there. */
  remove(hash: number, number: number): void {
    const { slots } = this;
    let gap = this.wrap(hash << 1);
    while (slots[gap] !== hash || slots[gap + 1] !== number) gap = this.wrap(gap + 2);
    // A probe stops at an empty slot, so whatever was placed by probing past this one moves back.
    for (let at = this.wrap(gap + 2); slots[at] !== 0; at = this.wrap(at + 2)) {
      if (this.wrap(at - (slots[at]! << 1)) < this.wrap(at - gap)) continue;
      slots[gap] = slots[at]!;
      slots[gap + 1] = slots[at + 1]!;
      gap = at;
    }
    slots[gap] = 0;
    if (--this.size * 32 < slots.length && slots.length > 2 * MIN_SLOTS)
      this.resize(slots.length / 2);
  }

  private wrap(at: number): number {
    return at & (this.slots.length - 1);
  }

  private place(hash: number, number: number): void {
    const { slots } = this;
    let at = this.wrap(hash << 1);
    while (slots[at] !== 0) at = this.wrap(at + 2);
    slots[at] = hash;
    slots[at + 1] = number;
  }

  private resize(length: number): void {
    const old = this.slots;
    this.slots = new Int32Array(length);
    for (let at = 0; at < old.length; at += 2)
      if (old[at] !== 0) this.place(old[at]!, old[at + 1]!);
  }
}
