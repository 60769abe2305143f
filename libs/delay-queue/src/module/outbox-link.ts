import type { Waiter } from '../queue/waiting/waiter.js';

/** What waits in the outbox's table, as `backlog` tells it. */
export interface OutboxBacklog {
  /** How many committed writes are not in the queue yet, refused ones included. */
  rows: number;
  /** How long ago the call that made the oldest of them was; 0 if there is none. */
  oldestAgeMs: number;
}

/** What the core needs of `nestjs-delay-queue/outbox`, in an app that imports it. */
export interface OutboxLink {
  /** Rises with each row that this process relays. */
  readonly relayedRows: number;
  open(): Promise<void>;
  /** Why committed writes are not reaching the queue; empty if they are. */
  problems(): Promise<string[]>;
  backlog(): Promise<OutboxBacklog>;
  /** Resolves once the store has the rows that were committed for the waiter's id, or it has given up. */
  flushFor(waiter: Waiter): Promise<unknown>;
  /** For the test clock: flushes, unless this process may not relay. */
  catchUp(): Promise<void>;
  close(graceMs: number): Promise<void>;
}
