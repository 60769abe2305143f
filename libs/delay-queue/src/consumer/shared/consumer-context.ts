import type { AsyncResource } from 'node:async_hooks';
import type { Chain } from '../../reporting/chain.js';
import type { ContextLink } from '../../reporting/context-link.js';
import type { Events } from '../../reporting/events.js';
import type { Telemetry } from '../../reporting/telemetry.js';
import type { AdminStore } from '../../store/admin-store.js';
import type { DeclarationStore } from '../../store/declaration-store.js';
import type { PermitStore } from '../../store/permit-store.js';
import type { QueueStore } from '../../store/queue-store.js';
import type { Clock } from '../../timers/clock.js';
import type { Condition } from '../../timers/condition.js';
import type { Log } from '../../values/log.js';
import type { PayloadCodec } from '../../values/payload.js';
import type { HeadStart } from './head-start.js';
import type { StartQueue } from './start-queue.js';

/** What every consumer of an app shares. */
export interface ConsumerContext {
  readonly store: QueueStore;
  readonly admin: AdminStore;
  readonly declarations: DeclarationStore;
  readonly permits: PermitStore;
  readonly clock: Clock;
  readonly codec: PayloadCodec;
  readonly log: Log;
  readonly events: Events;
  readonly telemetry: Telemetry;
  readonly chain: Chain;
  /** It is in the chain too. */
  readonly contextLink: ContextLink | undefined;
  /** `Infinity` for never. */
  readonly recheckMs: number;
  /** Checked whenever a consumer may have become idle. */
  readonly activity: Condition;
  /** The async context of the boot, which belongs to no request and no message. */
  readonly rootScope: AsyncResource;
  readonly starts: StartQueue;
  readonly headStart: HeadStart;
}
