import type { Body } from '../values/payload.js';

/** The scope may be empty, and the id may not. */
export interface DuplicateKey {
  readonly scope: string;
  readonly id: string;
}

/** Led by the scope's length, so that no two keys have one name. */
export const nameOf = ({ scope, id }: DuplicateKey) => `${scope.length}:${scope}:${id}`;

export type BeginResult =
  /** The caller holds the lease, from this monotonic time at the latest. */
  | { readonly kind: 'started'; readonly leasedAtMs: number }
  /** Another caller holds it, until this monotonic time unless it renews. */
  | { readonly kind: 'running'; readonly untilMs: number }
  | { readonly kind: 'done'; readonly body: Body };

/**
 * A key has two separate records: a mark, for `isDuplicate`, and a run, for `once`. Runs go by the
 * key's name. Marks do not, since building the name costs more than a whole check in memory.
 */
export interface DuplicateStore {
  /** Marks the key unless it is marked, and says whether it was. In memory, it says so at once. */
  mark(key: DuplicateKey, ttlMs: number): boolean | Promise<boolean>;
  /** Removes both records, and says whether there was one. */
  forget(key: DuplicateKey): Promise<boolean>;

  begin(name: string, token: string, leaseMs: number): Promise<BeginResult>;
  /** Says whether the token still owned the run. */
  renew(name: string, token: string, leaseMs: number): Promise<boolean>;
  /** Ends the token's run, and remembers its value if there is one. */
  end(name: string, token: string, value?: { body: Body; ttlMs: number }): Promise<void>;
  /** Calls back whenever the run may have ended. Returns a function that stops this. */
  watch(name: string, changed: () => void): () => void;
}
