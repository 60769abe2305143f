import { Cohort } from './cohort.js';
import { HashIndex } from './hash-index.js';
import type { HashedKey } from './hashed-key.js';
import { Timeline } from './timeline.js';

/** A map whose entries expire exactly, and which can give up its oldest. */
export class ExpiringMap<Value> {
  private readonly index = new HashIndex();
  /** By their `order`, which is the number that the index knows them by. */
  private readonly byAge = new Map<number, Cohort<Value>>();
  private readonly byExpiry = new Timeline<Cohort<Value>>();
  private newest?: Cohort<Value>;
  private oldest?: Cohort<Value>;
  /** A new iterator would step over every deleted slot at the front of the map, each time. */
  private elders?: Iterator<Cohort<Value>, undefined>;
  private lastNumber = 0;

  get size(): number {
    return this.index.size;
  }

  get(key: HashedKey, nowMs: number): Value | undefined {
    const cohort = this.find(key);
    if (!cohort || cohort.placeMs > nowMs) return cohort?.value;
    this.remove(cohort, cohort.positionOf(key));
    return undefined;
  }

  /** The key must be absent. */
  add(key: HashedKey, value: Value, expiresAtMs: number): void {
    const placeMs = Math.ceil(expiresAtMs);
    if (!this.newest?.accepts(value, placeMs)) {
      this.newest?.seal();
      this.newest = new Cohort(value, placeMs, this.freeNumber());
      this.byAge.set(this.newest.order, this.newest);
      this.byExpiry.add(this.newest, placeMs);
    }
    this.newest.add(key);
    this.index.add(key.hash, this.newest.order);
  }

  /** Says whether an entry that had not expired was there. */
  delete(key: HashedKey, nowMs: number): boolean {
    const cohort = this.find(key);
    if (cohort) this.remove(cohort, cohort.positionOf(key));
    return !!cohort && cohort.placeMs > nowMs;
  }

  /** Removes the entries that expired first, if any have. */
  dropExpired(nowMs: number): boolean {
    const cohort = this.byExpiry.first;
    if (!cohort || cohort.placeMs > nowMs) return false;
    while (cohort.size > 0) this.remove(cohort);
    return true;
  }

  /** Needs an entry. */
  dropOldest(): void {
    if (!this.oldest?.size) this.oldest = (this.elders ??= this.byAge.values()).next().value;
    this.remove(this.oldest!);
  }

  sweep(nowMs: number): void {
    // An iterator at rest keeps the map's earlier tables alive.
    this.elders = this.oldest = undefined;
    while (this.dropExpired(nowMs));
  }

  private find(key: HashedKey): Cohort<Value> | undefined {
    const { index } = this;
    for (let slot = index.seek(key.hash); slot >= 0; slot = index.seek(key.hash, slot)) {
      const cohort = this.byAge.get(index.numberAt(slot))!;
      if (cohort.positionOf(key) >= 0) return cohort;
    }
    return undefined;
  }

  /** The index holds 32 bits, so the numbers go round. */
  private freeNumber(): number {
    do this.lastNumber = (this.lastNumber + 1) | 0;
    while (this.byAge.has(this.lastNumber));
    return this.lastNumber;
  }

  /** With no position, the cohort's oldest entry. */
  private remove(cohort: Cohort<Value>, position?: number): void {
    this.index.remove(cohort.remove(position), cohort.order);
    if (cohort.size > 0) return;
    this.byAge.delete(cohort.order);
    this.byExpiry.remove(cohort);
  }
}
