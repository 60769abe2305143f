import type { AdminStore } from './admin-store.js';
import type { DeclarationStore } from './declaration-store.js';
import type { DuplicateStore } from './duplicate-store.js';
import type { WaitStore } from './endings.js';
import type { PermitStore } from './permit-store.js';
import type { QueueStore } from './queue-store.js';
import type { OutboxStore } from './relayed.js';

/** One place to keep things, Redis or memory. Its stores work before `open` has been called. */
export interface Backend {
  readonly queue: QueueStore;
  readonly admin: AdminStore;
  readonly declarations: DeclarationStore;
  readonly waits: WaitStore;
  readonly permits: PermitStore;
  readonly duplicates: DuplicateStore;
  readonly outbox: OutboxStore;
  /** Resolves once the stores can be used. After a rejection it keeps trying. */
  open(): Promise<void>;
  /** Why the stores cannot be used just now; empty if they can. */
  problems(): Promise<string[]>;
  /** Gives calls in progress up to `graceMs`, then leaves no socket or timer. */
  close(graceMs: number): Promise<void>;
}
