import type { RenewResult } from '../timers/lease-keeper.js';
import type { Due } from '../values/due.js';
import type { Limits, RateLimit } from '../values/limits.js';
import type { Body } from '../values/payload.js';
import type { Placement } from '../values/placement.js';
import type { Retention } from '../values/retention.js';
import type { RelayResult, RelayStep } from './relayed.js';

/** Where a message stands: waiting (due or not), being handled, or failed for good. */
export type MessageState = 'pending' | 'running' | 'dead';

export interface NewMessage {
  readonly id: string;
  readonly body: Body;
  readonly due: Due;
  /** Leave a live message with this id as it is. */
  readonly keep: boolean;
  readonly placement?: Placement;
  /** Caps the due time at this long from now, or at the cap that the id has already. */
  readonly maxWaitMs?: number;
  /**
   * For a series whose start has just come: its next occurrence, or `Infinity`. `repeat` takes that
   * time if it changes the rule of a series with the same start, which has had its first.
   */
  readonly laterMs?: number;
}

/** A series, which is made once the store's time is known. */
export interface NewSeries {
  readonly id: string;
  /** Returns `undefined` if the rule has no occurrence left. The store then changes nothing. */
  readonly build: (nowMs: number) => NewMessage | undefined;
  readonly placement?: Placement;
  /** The rule has an `endAt`, which only format 2 can hold. */
  readonly hasEnd?: boolean;
}

/** What `schedule` or `repeat` did. */
export interface ScheduleResult {
  /** The message's id as text: the one that you gave, or a generated one. */
  id: string;
  /** When it is due, by the store's clock. For `'kept'`, the time of the message that was kept. */
  dueAt: Date;
  /** Whether the message is new, took the place of a pending one, or left the id's own standing. */
  status: 'created' | 'replaced' | 'kept';
}

/**
 * What `cancel` did. `'cancelled'`: the message will not start. `'running'`: it had started, and
 * its signal is aborted. `'missing'`: there was none. Every result is truthy, so compare it.
 */
export type CancelResult = 'cancelled' | 'running' | 'missing';
/** What `reschedule` did. Only `'rescheduled'` moved the message, and a dead one is `'missing'`. */
export type RescheduleResult = 'rescheduled' | 'running' | 'missing';

export interface StoredMessage {
  readonly id: string;
  readonly body: Body;
  readonly dueAtMs: number;
  /** Attempts started, a running one included. */
  readonly attempt: number;
  readonly lastError?: string;
  readonly placement?: Placement;
}

export interface FoundMessage extends StoredMessage {
  readonly state: MessageState;
}

export interface ClaimedMessage extends StoredMessage {
  readonly lostLeases: number;
}

/** A message, and the token of the claim that leased it. */
export interface Owned {
  readonly id: string;
  readonly token: string;
}

/** What a topic's handler asks of every process. Equal settings have the same JSON. */
export interface TopicSettings {
  readonly perGroup?: Limits & { readonly ordered?: true };
  readonly digest?: true;
  readonly history?: Retention;
  readonly keepDead?: Retention;
}

export const usesGroups = (settings?: TopicSettings) => !!(settings?.perGroup ?? settings?.digest);

/** What a topic has stored. */
export interface StoredSettings {
  readonly json?: string;
  readonly onDead: boolean;
}

/**
 * - `boot`: store the settings, whatever the topic has.
 * - `keep`: store them if the topic has none, or has a rival's that no process stands by.
 */
export interface Configuration {
  /** Absent for a process that only takes notices, and so has no say in these. */
  readonly settings?: TopicSettings;
  /** Whether deaths should store notices. A process that wants them has its way in either mode. */
  readonly onDead?: boolean;
  readonly mode: 'boot' | 'keep';
  /** How long the processes behind a rival's settings have to answer for them. */
  readonly graceMs: number;
}

export interface ClaimRequest {
  /** Successes to record first, which saves them a call of their own. */
  readonly acks?: readonly Owned[];
  readonly max: number;
  readonly leaseMs: number;
  readonly rateLimit?: RateLimit;
  /**
   * The handler's, unless it has none. They are stored first if the topic has lost its own. With
   * `digest`, the claim takes messages of one group only.
   */
  readonly settings?: TopicSettings;
  /** This process has an `@OnDead` for the topic, which is stored first in the same way. */
  readonly onDead?: boolean;
}

/** A message that recovery made dead, for having lost too many leases. */
export interface Buried {
  readonly id: string;
  readonly attempt: number;
  /** Its `context` header. */
  readonly context?: string;
}

export interface Claim {
  readonly messages: readonly ClaimedMessage[];
  /** A result for each of the request's `acks`. */
  readonly acked: readonly SettleResult[];
  /** Proves ownership of these messages to `renew` and `settle`. */
  readonly token: string;
  /** Monotonic, and no later than the leases really began. */
  readonly leasedAtMs: number;
  /** The store's clock at the claim. */
  readonly storeNowMs: number;
  /** Monotonic: when to claim again. `Infinity` if there is nothing to wait for. */
  readonly wakeAtMs: number;
  readonly buried: readonly Buried[];
  /** Absent if the topic has no settings that change what it does. */
  readonly stored?: StoredSettings;
}

export interface Pause {
  readonly delayMs: number;
  /** Counts from this time on the store's clock, in microseconds, and not from the call. */
  readonly fromUs?: number;
  /** For a series: the time of the occurrence, which its next attempt must still know. */
  readonly occurrenceMs?: number;
}

/** How an attempt ends. */
export type Outcome =
  | { readonly kind: 'done' }
  | ({ readonly kind: 'retry'; readonly error: string } & Pause)
  | { readonly kind: 'dead'; readonly error: string }
  /** These two give the attempt back. A released message keeps its place in the order. */
  | ({ readonly kind: 'snooze' } & Pause)
  | { readonly kind: 'release' }
  /**
   * A series moves on, or ends if `atMs` is `Infinity`. With an error, the occurrence is kept as the
   * series' one dead letter.
   */
  | {
      readonly kind: 'next';
      readonly atMs: number;
      readonly error?: string;
      readonly occurrenceMs?: number;
    };

/**
 * - `discarded`: the lease was held, but the attempt had been cancelled or superseded.
 * - `unknown`: the lease is gone, perhaps ended by an earlier copy of this call.
 */
export type SettleResult = 'applied' | 'discarded' | 'lost' | 'unknown';
export type { RenewResult };

export interface Recovery {
  readonly pending: number;
  readonly overdue: number;
  readonly recovered: number;
  readonly buried: readonly Buried[];
  /** The ids of the live series that some handler's `repeat` has declared. */
  readonly declared: readonly string[];
  readonly stored?: StoredSettings;
}

/** A handler's `repeat`, put to the store at boot and again whenever it may have been undone. */
export interface Declaration extends NewSeries {
  /** The same in every process that declares the same rule and payload. */
  readonly by: string;
  /**
   * - `boot`: store the series, whatever the id holds.
   * - `keep`: store it if the store has lost it, or holds a rival that no process stands by.
   * - `ended`: the same, for a series that was cancelled and so must not be restored.
   */
  readonly mode: 'boot' | 'keep' | 'ended';
  /** How long the processes behind a rival have to answer for it. */
  readonly graceMs: number;
}

/** What a declaration found, or did. */
export type Standing =
  | { readonly kind: 'held' | 'restored' | 'taken' | 'ended' | 'overridden' }
  /** Another handler's series has the id. Its processes have been asked whether they still run. */
  | { readonly kind: 'contested'; readonly rival: Pick<StoredMessage, 'body' | 'dueAtMs'> }
  /** The rule has no occurrence left. */
  | { readonly kind: 'over' }
  /** No other process can reach this store, so there is nothing to keep watch for. */
  | { readonly kind: 'alone' };

export interface TopicWatcher {
  /** While it watches, its process counts as one that claims the topic's messages. */
  readonly isConsumer?: boolean;
  /** Something can be claimed at this monotonic time. */
  wake?(atMs: number): void;
  /** A consumer, perhaps this one, answers the topic's due times until this monotonic time. */
  led?(leader: string, untilMs: number): void;
  /** Wake-ups may have been missed. */
  resync?(): void;
  cancelled?(id: string, token: string): void;
  /** A declared series was declared again, questioned, or ended by a call. */
  declared?(id: string, hasEnded: boolean): void;
  /** The topic's settings were changed or questioned. */
  configured?(): void;
}

/** The lost lease that makes a message dead. */
export const MAX_LOST_LEASES = 5;
export const LOST_LEASES_ERROR = `The lease was lost ${MAX_LOST_LEASES} times: handling this message may kill or block its process.`;
/** Added to a series' id to name its dead letter. */
export const FAILED_OCCURRENCE_SUFFIX = ':failed';

/** The id of a handler's series, unless it names one. */
export const DEFAULT_SERIES_ID = 'repeat';

/** A digest looks no further once it has passed over this many that cannot come early. */
export const MAX_PASSED_OVER = 500;

/** Each method is one atomic step. Calls on one id apply in the order in which they were made. */
export interface QueueStore {
  schedule(topic: string, message: NewMessage): Promise<ScheduleResult>;
  /** Atomic for each message, not as a whole. */
  scheduleMany(topic: string, messages: readonly NewMessage[]): Promise<ScheduleResult[]>;
  /**
   * Schedules what `build` makes of the store's time, unless the id is a live series with the same
   * rule: that keeps its time and takes only the payload, context and placement. Under another rule,
   * an occurrence that has fallen due and not finished is kept too.
   */
  repeat(topic: string, series: NewSeries): Promise<ScheduleResult | undefined>;
  declare(topic: string, declaration: Declaration): Promise<Standing>;
  /** Resolves to whether these settings are in force. If not, their rivals have been asked. */
  configure(topic: string, configuration: Configuration): Promise<boolean>;
  cancel(topic: string, id: string): Promise<CancelResult>;
  reschedule(topic: string, id: string, due: Due): Promise<RescheduleResult>;
  get(topic: string, id: string): Promise<FoundMessage | undefined>;
  /** Applies rows of the outbox, and remembers them. Await one step on a topic before the next. */
  relay(topic: string, step: RelayStep): Promise<RelayResult>;

  /** Recovers some expired leases, then leases due messages: in due order, or by their groups' turns. */
  claim(topic: string, request: ClaimRequest): Promise<Claim>;
  renew(topic: string, id: string, token: string, leaseMs: number): Promise<RenewResult>;
  /** If a user awaits it, it keeps its place among the calls on its id and never guesses its answer. */
  settle(
    topic: string,
    id: string,
    token: string,
    outcome: Outcome,
    isAwaited?: boolean,
  ): Promise<SettleResult>;
  /** Recovers some expired leases and counts the topic, once its watchers are listening. */
  recover(topic: string, leaseMs: number): Promise<Recovery>;
  /** Has the topic's watchers told, if that can be done at once. A store for one process has none. */
  announceLead?(topic: string, leader: string, forMs: number): void;
  /** Returns a function that stops the watching. */
  watch(topic: string, watcher: TopicWatcher): () => void;
}
