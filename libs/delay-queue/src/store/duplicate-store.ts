import type { Body } from '../values/payload.js';

/**
 * What an id's records go by. It is led by the scope's length, so that no two ids have one name.
 * `join` copies the id, where `+` would keep alive the whole request that it was cut from.
 */
export const nameOf = (scope: string, id: string) => [scope.length, scope, id].join(':');

export type BeginResult =
  /** The caller holds the lease, from this monotonic time at the latest. */
  | { readonly kind: 'started'; readonly leasedAtMs: number }
  /** Another caller holds it, until this monotonic time unless it renews. */
  | { readonly kind: 'running'; readonly untilMs: number }
  | { readonly kind: 'done'; readonly body: Body };

/** A name has two separate records: a mark, for `isDuplicate`, and a run, for `once`. */
export interface DuplicateStore {
  /** Marks the name unless it is marked, and says whether it was. In memory, it says so at once. */
  mark(name: string, ttlMs: number): boolean | Promise<boolean>;
  /** Removes both records, and says whether there was one. */
  forget(name: string): Promise<boolean>;

  begin(name: string, token: string, leaseMs: number): Promise<BeginResult>;
  /** Says whether the token still owned the run. */
  renew(name: string, token: string, leaseMs: number): Promise<boolean>;
  /** Ends the token's run, and remembers its value if there is one. */
  end(name: string, token: string, value?: { body: Body; ttlMs: number }): Promise<void>;
  /** Calls back whenever the run may have ended. Returns a function that stops this. */
  watch(name: string, changed: () => void): () => void;
}
