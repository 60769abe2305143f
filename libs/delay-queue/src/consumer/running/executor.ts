import { AsyncResource } from 'node:async_hooks';
import { LeaseKeeper } from '../../timers/lease-keeper.js';
import type { Claim, Outcome, SettleResult } from '../../store/queue-store.js';
import { AbortedError } from '../../values/errors.js';
import { isSeries } from '../../values/recurrence.js';
import type { Topic } from '../../values/topic.js';
import type { AckBuffer } from '../claiming/ack-buffer.js';
import { Attempt, type Failure } from './attempt.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import { deadPayloadOf, payloadOf } from './decoding.js';
import type { HandlerSettings } from '../../handlers/handler-options.js';
import type { Handler } from '../../handlers/handler.js';
import { argumentsOf } from './arguments.js';
import { outcomeOf, sharePause } from './outcome.js';
import { Reporter } from './reporter.js';
import type { Permits } from '../pools/permits.js';
import { Outputs } from './outputs.js';
import { Retries } from './retries.js';
import { occurrenceMsOf, planOccurrence } from './series.js';
import { Settler } from './settler.js';

const RELEASE: Outcome = { kind: 'release' };

/** Takes a topic's attempts from their claim to their end. The steps stand in that order. */
export class Executor {
  /** Attempts whose end is on its way to the store. */
  settling = 0;
  readonly reporter: Reporter;
  readonly retries: Retries;
  readonly outputs: Outputs;
  private readonly settler: Settler;
  private readonly leases: LeaseKeeper<Attempt>;
  private state: 'open' | 'stopped' | 'aborted' | 'closed' = 'open';

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly settings: HandlerSettings,
    acks: AckBuffer,
    private readonly kind: Handler['kind'] | 'take',
  ) {
    const { store, clock } = context;
    this.reporter = new Reporter(context, topic, kind);
    this.retries = new Retries(settings.retry, kind === 'notice', this.reporter, clock);
    this.outputs = new Outputs(context, topic, this.reporter);
    this.settler = new Settler(context, topic, acks, !!settings.history?.payload);
    this.leases = new LeaseKeeper<Attempt>(clock, settings.leaseMs, {
      renew: ({ id, token }) => store.renew(topic, id, token, settings.leaseMs),
      cancelled: (attempt) => attempt.abort('CANCELLED'),
      // For an attempt that has ended, the answer to its outcome decides.
      lost: (attempt) => attempt.isEnded || this.lose(attempt),
    });
  }

  /** Attempts whose lease this process holds. */
  get openCount(): number {
    return this.leases.size;
  }

  get open(): Attempt[] {
    return this.leases.held;
  }

  /** Keeps the leases of a claim's messages. Each must then be run, begun or handed back. */
  adopt(claim: Claim, permits?: Permits): Attempt[] {
    this.reporter.buried(claim.buried);
    if (this.state === 'closed') return [];
    const attempts = claim.messages.map((stored) => new Attempt(stored, claim, this, permits));
    for (const attempt of attempts) this.leases.keep(attempt, claim.leasedAtMs);
    // The reply may have waited for a handler that blocked, and the next may block too.
    if (this.leases.isBehind) this.leases.renew();
    return attempts;
  }

  /** One call of a handler. Resolves when it has returned, and leaves the ends on their way. */
  async run(claimed: Attempt[], handler: Handler): Promise<void> {
    // Those that fail to begin come back together too, after a pause of their own.
    if (this.settings.shared?.digest) sharePause(claimed);
    const attempts = claimed.filter((one) =>
      this.begin(one, handler.topic, this.settings.timeoutMs),
    );
    if (attempts.length === 0) return;
    if (this.settings.shared?.digest) sharePause(attempts);

    let failure: Failure | undefined;
    try {
      const value: unknown = await this.call(handler, attempts);
      if (this.settings.shared?.history?.result) this.outputs.keepResult(attempts, value);
    } catch (error) {
      failure = { error };
    }

    const hasSignal = attempts.some((attempt) => attempt.hasSignal);
    for (const attempt of attempts) {
      const own = attempt.failure ?? failure;
      // Shutdown may have caused a failure, and a handler that has its signal may have quit early.
      if (this.state === 'aborted' && (own || hasSignal)) this.handBack(attempt);
      else this.end(attempt, own, hasSignal);
    }
    if (this.leases.isBehind) this.context.rootScope.runInAsyncScope(() => this.catchUp());
  }

  /** Decodes the payload and starts the timeout. Returns false if it ended the attempt instead. */
  begin(attempt: Attempt, topic: Topic, timeoutMs: number | undefined): boolean {
    const { clock, codec } = this.context;
    const nowMs = clock.monotonicMs();
    const isOurs = !attempt.isEnded && !attempt.isLost && nowMs < attempt.heldUntilMs;
    if (!isOurs || this.state !== 'open' || attempt.permits?.haveLapsed(nowMs)) {
      this.handBack(attempt);
      return false;
    }
    attempt.hasBegun = true;
    try {
      const { body } = attempt.stored;
      if (body.headers) attempt.occurrenceMs = occurrenceMsOf(attempt.stored);
      if (isSeries(body) && !planOccurrence(attempt, nowMs)) {
        this.settle(attempt, { kind: 'skip', atMs: attempt.nextAtMs! });
        return false;
      }
      attempt.payload = (this.kind === 'notice' ? deadPayloadOf : payloadOf)(body, topic, codec);
    } catch (error) {
      this.end(attempt, { error });
      return false;
    }
    attempt.permits?.use(attempt.id);
    if (timeoutMs !== undefined)
      attempt.stopTimeout = clock.callAt(nowMs + timeoutMs, () => this.timeOut(attempt));
    return true;
  }

  private call(handler: Handler, attempts: Attempt[]): unknown {
    const { chain } = this.context;
    const args = argumentsOf(handler, attempts);
    if (chain.isEmpty) return handler.invoke(args);
    const deliveries = attempts.map(({ delivery }) => delivery);
    let value: unknown;
    const handled = chain.handling(
      { topic: this.topic, kind: handler.kind, deliveries },
      async () => {
        const scope = new AsyncResource('DelayQueueAttempt');
        for (const attempt of attempts) attempt.scope = scope;
        value = await handler.invoke(args);
      },
    );
    return handled.then(() => value);
  }

  private end(attempt: Attempt, failure?: Failure, hasSignal = attempt.hasSignal): void {
    if (!this.mayEnd(attempt, failure, hasSignal)) return;
    this.settle(attempt, this.outcomeOf(attempt, failure), failure);
  }

  private settle(attempt: Attempt, outcome: Outcome, failure?: Failure): void {
    attempt.isEnded = true;
    attempt.permits?.pass(attempt.id);
    attempt.stopTimeout?.();
    this.settling++;
    this.settler.settle(attempt, outcome, (result) => {
      this.settling--;
      this.finish(attempt, outcome, failure, result);
    });
  }

  private finish(
    attempt: Attempt,
    outcome: Outcome,
    failure: Failure | undefined,
    result: SettleResult,
  ): void {
    this.leases.drop(attempt);
    if (result === 'lost') return this.lose(attempt);
    this.reporter.settled(attempt, outcome, failure, result);
    this.context.activity.check();
  }

  // The other ways in which an attempt ends.

  /** For a caller of `take`, who awaits the answer. After a store error the attempt is still open. */
  async endAwaited(attempt: Attempt, failure?: Failure): Promise<boolean> {
    if (!this.mayEnd(attempt, failure, attempt.hasSignal)) return false;
    const isCutShort = failure && this.state === 'aborted';
    const outcome = isCutShort ? RELEASE : this.outcomeOf(attempt, failure);
    attempt.isEnded = true;
    this.settling++;
    try {
      const { id, token } = attempt;
      const result = await this.context.store.settle(this.topic, id, token, outcome, true);
      attempt.stopTimeout?.();
      this.finish(attempt, outcome, isCutShort ? undefined : failure, result);
      return result !== 'lost';
    } catch (error) {
      if (attempt.isLost) return false;
      attempt.isEnded = false;
      // The lease or the timeout may have run out meanwhile, and found the attempt ended.
      if (!this.leases.has(attempt)) this.lose(attempt);
      else if (attempt.abortCode === 'TIMED_OUT') this.timeOut(attempt);
      throw error;
    } finally {
      this.settling--;
      this.context.activity.check();
    }
  }

  /** Returns a message to the queue without using an attempt. */
  handBack(attempt: Attempt): void {
    if (!attempt.isEnded && this.state !== 'closed') this.settle(attempt, RELEASE);
  }

  /**
   * After a handler that kept the timers from running. The next claim would count a lost lease
   * against each message that ran out while it waited to begin, so those are handed back first.
   */
  private catchUp(): void {
    for (const attempt of this.leases.held) {
      if (!attempt.hasBegun && this.leases.isPastRenewing(attempt)) this.handBack(attempt);
    }
    this.leases.renew();
  }

  private timeOut(attempt: Attempt): void {
    this.end(attempt, { error: new AbortedError('TIMED_OUT') });
    attempt.abort('TIMED_OUT');
  }

  private lose(attempt: Attempt): void {
    if (!attempt.isLost) {
      attempt.isLost = true;
      attempt.stopTimeout?.();
      attempt.abort('LEASE_LOST');
      this.reporter.lost(attempt);
    }
    this.context.activity.check();
  }

  /**
   * A success after a lost lease is still sent, since its token counts only if nobody has taken
   * over. But a handler that has the aborted signal may have returned without doing its work.
   */
  private mayEnd(attempt: Attempt, failure: Failure | undefined, hasSignal: boolean): boolean {
    if (attempt.isEnded || this.state === 'closed') return false;
    return !attempt.isLost || (!failure && !hasSignal);
  }

  private outcomeOf(attempt: Attempt, failure: Failure | undefined): Outcome {
    return outcomeOf(attempt, failure, this.retries.pauseMs, this.context.clock);
  }

  // News from the store, and shutdown.

  cancel(id: string, token: string): void {
    for (const attempt of this.leases.held) {
      if (attempt.id === id && attempt.token === token) attempt.abort('CANCELLED');
    }
  }

  /** Learns of cancellations that were published while nobody was listening, and restores progress. */
  resync(): void {
    this.leases.renew(0);
    for (const { progress } of this.leases.held) void progress?.send();
  }

  /** From now on, what has not begun is handed back. */
  stop(): void {
    if (this.state === 'open') this.state = 'stopped';
  }

  /** What has begun keeps its lease until its call returns, or another process would run it too. */
  abortAll(): void {
    if (this.state === 'closed') return;
    this.state = 'aborted';
    for (const attempt of this.leases.held) {
      if (!attempt.hasBegun) this.handBack(attempt);
      else if (!attempt.isEnded) attempt.abort('SHUTTING_DOWN');
    }
  }

  /** Stops every timer. What is still unsettled comes back when its lease ends. */
  close(): void {
    this.state = 'closed';
    for (const attempt of this.leases.held) attempt.stopTimeout?.();
    this.leases.close();
    this.settler.close();
  }
}
