import type { AsyncResource } from 'node:async_hooks';
import type { Delivery } from '../../reporting/chain.js';
import type { Lease } from '../../timers/lease-keeper.js';
import type { Claim, ClaimedMessage } from '../../store/queue-store.js';
import { type ContextFields, contextOf } from '../../values/context.js';
import { isTimestamp } from '../../values/due.js';
import { readDelay } from '../../values/duration.js';
import { AbortedError, InvalidArgumentError } from '../../values/errors.js';
import { showPlacement } from '../../values/placement.js';
import type { DelayedMessage } from '../../handlers/delayed-message.js';
import type { Clock } from '../../timers/clock.js';
import type { Permits } from '../pools/permits.js';
import type { Progress } from './progress.js';

/** A box, since `undefined` can be thrown too. */
export interface Failure {
  readonly error: unknown;
}

/** What the messages of a call share of their pauses. The first that needs a value fills it in. */
export interface SharedPause {
  /** By what has chosen them: see retries.ts. */
  readonly retriesMs: Map<string | undefined, number>;
  /** On the store's clock. It rises by one for each message, which keeps their order. */
  fromUs?: number;
}

/** What a message asks of whoever runs it. */
export interface Runner {
  readonly retries: { isLast(attempt: Attempt): boolean };
  readonly outputs: { progress(attempt: Attempt, value: unknown): Promise<void> };
}

/** A claimed message, from its claim until this process has nothing more to say about it. */
export class Attempt implements Lease {
  place = 0;
  heldUntilMs = 0;
  askedAtMs = 0;
  hasBegun = false;
  /** Its outcome is decided, although the store may not have it yet. */
  isEnded = false;
  /** Its lease has run out, by this process's clock or by the store's word. */
  isLost = false;
  payload: unknown = undefined;
  snoozeMs: number | undefined = undefined;
  /** What its handler returned, if that is kept. */
  result: Buffer | undefined = undefined;
  progress: Progress | undefined = undefined;
  /** The pause that `isLastAttempt` has reckoned with. */
  foreseenPauseMs: number | undefined = undefined;
  /** Set by a batch handler for this message alone. */
  failure: Failure | undefined = undefined;
  /** For a series, in epoch milliseconds: this occurrence, and the next or `Infinity`. */
  occurrenceMs: number | undefined = undefined;
  nextAtMs: number | undefined = undefined;
  /** The async context in which the chain called the handler. */
  scope: AsyncResource | undefined = undefined;
  /** For a digest's messages, once its call has begun. */
  pause: SharedPause | undefined = undefined;
  stopTimeout: (() => void) | undefined = undefined;
  abortCode: AbortedError['code'] | undefined = undefined;
  /** Made on first use: most handlers never read the signal, and it costs as much as the rest. */
  private controller: AbortController | undefined = undefined;

  constructor(
    readonly stored: ClaimedMessage,
    readonly claim: Claim,
    readonly runner: Runner,
    readonly permits: Permits | undefined,
  ) {}

  get id(): string {
    return this.stored.id;
  }

  get token(): string {
    return this.claim.token;
  }

  /** Whether the app has read the signal, and so could have seen an abort. */
  get hasSignal(): boolean {
    return this.controller !== undefined;
  }

  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      if (this.abortCode) this.controller.abort(new AbortedError(this.abortCode));
    }
    return this.controller.signal;
  }

  get delivery(): Delivery {
    const { id, attempt, dueAtMs, body } = this.stored;
    const latenessMs = Math.max(0, this.claim.storeNowMs - dueAtMs);
    return { id, attempt, latenessMs, headers: body.headers };
  }

  storeNowMs(clock: Clock): number {
    return this.claim.storeNowMs + (clock.monotonicMs() - this.claim.leasedAtMs);
  }

  abort(code: AbortedError['code']): void {
    if (this.abortCode) return;
    this.abortCode = code;
    this.inScope(() => this.controller?.abort(new AbortedError(code)));
  }

  /** For what runs the app's code on this attempt's behalf, from a timer or a reply. */
  inScope<T>(work: () => T): T {
    return this.scope ? this.scope.runInAsyncScope(work) : work();
  }
}

/** What users see of an attempt. Its functions work when destructured. */
export class Message implements DelayedMessage {
  readonly id: string;
  readonly payload: unknown;
  readonly dueAt: Date;
  readonly attempt: number;
  declare group?: string;
  declare priority?: number;
  declare context?: ContextFields;
  declare occurrenceAt?: Date;
  readonly #source: Attempt;

  constructor(
    readonly topic: string,
    source: Attempt,
  ) {
    this.id = source.stored.id;
    this.payload = source.payload;
    this.dueAt = new Date(source.stored.dueAtMs);
    this.attempt = source.stored.attempt;
    this.#source = source;
    if (source.stored.placement) showPlacement(this, source.stored.placement);
    if (source.occurrenceMs !== undefined) this.occurrenceAt = new Date(source.occurrenceMs);
    const context = contextOf(source.stored.body.headers);
    if (context) this.context = context;
  }

  get signal() {
    return this.#source.signal;
  }

  get isLastAttempt() {
    return this.#source.runner.retries.isLast(this.#source);
  }

  get progress() {
    return (value: unknown) => this.#source.runner.outputs.progress(this.#source, value);
  }

  get snooze() {
    return (delay: unknown) => {
      const source = this.#source;
      if (isTimestamp(delay, { epochMs: () => source.claim.storeNowMs })) {
        throw new InvalidArgumentError(
          '`snooze` was given a point in time, not a duration. Subtract `Date.now()` from it.',
        );
      }
      source.snoozeMs = readDelay(delay, 'snooze');
    };
  }
}
