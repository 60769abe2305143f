import type { ConsumerRegistry } from '../consumer/consumer-registry.js';
import type { Chain } from '../reporting/chain.js';
import type { Events } from '../reporting/events.js';
import type { Backend } from '../store/backend.js';
import type { Clock } from '../timers/clock.js';
import type { Log } from '../values/log.js';
import type { PayloadCodec } from '../values/payload.js';
import type { Waiter } from './waiting/waiter.js';
import type { Waiters } from './waiting/waiters.js';

/** What the queue's two services need of the module. */
export interface QueueContext {
  readonly backend: Backend;
  readonly consumers: ConsumerRegistry;
  readonly waiters: Waiters;
  readonly codec: PayloadCodec;
  readonly clock: Clock;
  readonly log: Log;
  /** Those about rules that have been logged. */
  readonly warnings: Set<string>;
  readonly events: Events;
  readonly chain: Chain;
  readonly outbox?: { problems(): Promise<string[]>; flushFor(waiter: Waiter): Promise<unknown> };
  readonly takeTimeoutMs: number;
  /** Throws `QueueClosedError` after shutdown. */
  assertOpen(): void;
}
