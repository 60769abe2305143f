import { type Placed, Timeline } from './timeline.js';

/** Keys that came in a row, share a value and expire in one millisecond. They share a place too. */
interface Cohort<Value> extends Placed {
  readonly value: Value;
  /** The oldest first. */
  readonly keys: string[];
}

/** `delete` searches a cohort from end to end, so it is kept short. */
const MAX_COHORT_KEYS = 64;
/** A `Map` that is fuller than this throws once enough of its keys have come and gone. */
const MAX_MAP_KEYS = 2 ** 23;

/** A map whose entries expire exactly, and which can give up the one that expires soonest. */
export class ExpiringMap<Value> {
  private readonly byKey = new Map<string, Cohort<Value>>();
  /** For the keys that `byKey` has no room for. */
  private readonly overflow = new Map<string, Cohort<Value>>();
  private readonly byExpiry = new Timeline<Cohort<Value>>();
  private newest?: Cohort<Value>;
  private lastOrder = 0;

  /** With the expired entries that have not been dropped yet. */
  get size(): number {
    return this.byKey.size + this.overflow.size;
  }

  /** When the entry that expires soonest does so. `Infinity` if there is none. */
  get firstMs(): number {
    return this.byExpiry.firstMs;
  }

  get(key: string, nowMs: number): Value | undefined {
    const cohort = this.find(key);
    if (!cohort || cohort.placeMs > nowMs) return cohort?.value;
    this.remove(key, cohort);
    return undefined;
  }

  /** The key must be absent. */
  add(key: string, value: Value, expiresAtMs: number): void {
    const placeMs = Math.ceil(expiresAtMs);
    let cohort = this.newest;
    const isAlike = cohort?.placeMs === placeMs && cohort.value === value;
    if (cohort && isAlike && cohort.keys.length < MAX_COHORT_KEYS) {
      cohort.keys.push(key);
    } else {
      cohort = this.newest = { placeMs, order: ++this.lastOrder, value, keys: [key] };
      this.byExpiry.add(cohort, placeMs);
    }
    (this.byKey.size < MAX_MAP_KEYS ? this.byKey : this.overflow).set(key, cohort);
  }

  /** Says whether an entry that had not expired was there. */
  delete(key: string, nowMs: number): boolean {
    const cohort = this.find(key);
    if (cohort) this.remove(key, cohort);
    return !!cohort && cohort.placeMs > nowMs;
  }

  /** Removes the entry that expires soonest, and of several the oldest. There must be one. */
  dropFirst(): void {
    const cohort = this.byExpiry.first!;
    this.remove(cohort.keys[0]!, cohort);
  }

  sweep(nowMs: number): void {
    while (this.firstMs <= nowMs) this.dropFirst();
  }

  private find(key: string): Cohort<Value> | undefined {
    return this.byKey.get(key) ?? this.overflow.get(key);
  }

  private remove(key: string, cohort: Cohort<Value>): void {
    if (!this.byKey.delete(key)) this.overflow.delete(key);
    cohort.keys.splice(cohort.keys.indexOf(key), 1);
    if (cohort.keys.length > 0) return;
    this.byExpiry.remove(cohort);
    if (cohort === this.newest) this.newest = undefined;
  }
}
