import type { HashedKey } from './hashed-key.js';
import type { Placed } from './timeline.js';

/** A cohort is searched from end to end, so it is kept short. */
const MAX_KEYS = 64;
const REMOVED = 0;

/** Keys that came in a row, share a value and expire in the same millisecond. */
export class Cohort<Value> implements Placed {
  size = 0;
  /** One for each key, oldest first. */
  private hashes: number[] = [];
  /** The position of the first that is not removed. */
  private oldest = 0;
  /** Each key's scope and id in turn. Once sealed they are one text, cut by `ends`. */
  private parts: string[] | string = [];
  private ends?: number[];

  constructor(
    readonly value: Value,
    public placeMs: number,
    readonly order: number,
  ) {}

  accepts(value: Value, placeMs: number): boolean {
    const isAlike = placeMs === this.placeMs && value === this.value;
    return isAlike && this.size > 0 && this.hashes.length < MAX_KEYS;
  }

  /** Not after `seal`. */
  add({ hash, scope, id }: HashedKey): void {
    this.hashes.push(hash);
    (this.parts as string[]).push(scope, id);
    this.size++;
  }

  /** Copies the keys: an id that was cut from a request would keep the whole body in memory. */
  seal(): void {
    const parts = this.parts as string[];
    let end = -1;
    this.ends = parts.map((part) => (end += part.length + 1));
    this.parts = parts.join(' ');
    this.hashes = this.hashes.slice();
  }

  /** -1 if the key is not here. */
  positionOf({ hash, scope, id }: HashedKey): number {
    const { hashes } = this;
    for (let at = 0; at < hashes.length; at++) {
      if (hashes[at] === hash && this.isPart(2 * at, scope) && this.isPart(2 * at + 1, id))
        return at;
    }
    return -1;
  }

  /** Removes a key, by default the oldest, and returns its hash. */
  remove(position = this.oldest): number {
    const { hashes } = this;
    const hash = hashes[position]!;
    hashes[position] = REMOVED;
    if (--this.size > 0) while (hashes[this.oldest] === REMOVED) this.oldest++;
    return hash;
  }

  private isPart(at: number, text: string): boolean {
    const { parts, ends } = this;
    if (typeof parts !== 'string') return parts[at] === text;
    const start = at === 0 ? 0 : ends![at - 1]! + 1;
    return start + text.length === ends![at] && parts.startsWith(text, start);
  }
}
