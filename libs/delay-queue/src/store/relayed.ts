// How the outbox's rows reach a store, each once.
import type { Due } from '../values/due.js';
import type { NewMessage } from './queue-store.js';

export type Write =
  | ({ readonly kind: 'schedule' } & NewMessage)
  | { readonly kind: 'reschedule'; readonly id: string; readonly due: Due }
  | { readonly kind: 'cancel'; readonly id: string };

export interface RelayedRow {
  /** Names the row for good. It has no white space. */
  readonly key: string;
  readonly write: Write;
  /** What its payload and options take. */
  readonly bytes: number;
  /** Monotonic. Delays count from then. */
  readonly calledAtMs: number;
  /** The same moment on the database's clock, which alone tells the order of two close calls. */
  readonly calledAtUs: number;
}

/** Rows of one kind on one topic. */
export interface RelayStep {
  /** Names the outbox table, since several may feed one topic. */
  readonly source: string;
  readonly epoch: number;
  /** Names this step. */
  readonly mark: string;
  /** The last step that the relay knows the store to have applied, or ''. */
  readonly after: string;
  /** The rows that the store remembers have all been deleted. */
  readonly forgets: boolean;
  readonly rows: readonly RelayedRow[];
}

/** Only `applied` has changed anything. */
export type RelayResult =
  /** The first `count` rows: all of them, unless that would have made the step too long. */
  | { readonly kind: 'applied'; readonly count: number }
  /** The store has seen a higher epoch. */
  | { readonly kind: 'deposed' }
  /** Its last step is not `after`. It has applied the rows with these keys. */
  | { readonly kind: 'unaware'; readonly mark: string; readonly keys: readonly string[] }
  /** It is in reach, and will not take these rows as things stand. */
  | { readonly kind: 'refused'; readonly reason: string };
