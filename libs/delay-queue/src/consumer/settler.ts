import type { Claim, Outcome, SettleResult } from '../store/queue-store.js';
import { backoffMs } from '../values/backoff.js';
import { Condition } from '../values/condition.js';
import { mayHaveLanded, StoreUnavailableError } from '../values/errors.js';
import type { Attempt, Failure } from './attempt.js';
import type { ConsumerContext } from './consumer-context.js';
import type { HandlerSettings } from './handler-options.js';
import { DONE } from './outcome.js';
import type { Reporter } from './reporter.js';

const MAX_ACKS_PER_CLAIM = 500;
const FIRST_RESEND_MS = 50;
const MAX_RESEND_MS = 1000;

/** Tells the store how attempts ended. */
export class Settler {
  /** Successes of this tick. They ride on a claim if one leaves in it, and never wait for one. */
  private readonly acks: Attempt[] = [];
  private sending = 0;
  private readonly closing: Condition;
  private isClosed = false;

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly reporter: Reporter,
  ) {
    this.closing = new Condition(context.clock);
  }

  get isBusy(): boolean {
    return this.sending > 0 || this.acks.length > 0;
  }

  /** In the background, trying again for as long as the attempt's lease lasts. */
  settle(attempt: Attempt, outcome: Outcome, failure?: Failure): void {
    if (outcome.kind !== 'done') void this.persist(attempt, outcome, failure, false);
    else if (this.acks.push(attempt) === 1) process.nextTick(this.sendAcks);
  }

  /** One try, for a caller who awaits the answer. */
  async settleOnce({ id, token }: Attempt, outcome: Outcome): Promise<SettleResult> {
    this.sending++;
    try {
      return await this.context.store.settle(this.topic, id, token, outcome, true);
    } finally {
      this.sending--;
    }
  }

  async claimWithAcks(max: number, { leaseMs, rateLimit }: HandlerSettings): Promise<Claim> {
    const acks = this.acks.splice(0, MAX_ACKS_PER_CLAIM);
    try {
      const claim = await this.context.store.claim(this.topic, { max, leaseMs, rateLimit, acks });
      acks.forEach((attempt, at) =>
        this.reporter.settled(attempt, DONE, undefined, claim.acked[at]!),
      );
      return claim;
    } catch (error) {
      for (const attempt of acks) void this.persist(attempt, DONE, undefined, mayHaveLanded(error));
      throw error;
    }
  }

  close(): void {
    this.isClosed = true;
    this.closing.check();
  }

  private readonly sendAcks = () => {
    for (const attempt of this.acks.splice(0)) void this.persist(attempt, DONE, undefined, false);
  };

  private async persist(
    attempt: Attempt,
    outcome: Outcome,
    failure: Failure | undefined,
    isInDoubt: boolean,
  ) {
    const { store, clock, activity } = this.context;
    this.sending++;
    let result: SettleResult | undefined;
    for (let failures = 1; !result; failures++) {
      try {
        result = await store.settle(this.topic, attempt.id, attempt.token, outcome);
      } catch (error) {
        isInDoubt ||= mayHaveLanded(error);
        const againMs = clock.monotonicMs() + backoffMs(failures, FIRST_RESEND_MS, MAX_RESEND_MS);
        const isOver = !(error instanceof StoreUnavailableError) || againMs >= attempt.heldUntilMs;
        if (isOver || (await this.closing.until(() => this.isClosed, againMs))) break;
      }
    }
    // An earlier try may be what ended the lease.
    if (result === 'lost' && isInDoubt) result = 'unknown';
    this.reporter.settled(attempt, outcome, failure, result ?? 'lost');
    if (--this.sending === 0) activity.check();
  }
}
