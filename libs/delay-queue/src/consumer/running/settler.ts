import type { Outcome, SettleResult } from '../../store/queue-store.js';
import { backoffMs } from '../../timers/backoff.js';
import { Condition } from '../../timers/condition.js';
import { mayHaveLanded, StoreUnavailableError } from '../../values/errors.js';
import type { AckBuffer } from '../claiming/ack-buffer.js';
import type { Attempt } from './attempt.js';
import type { ConsumerContext } from '../shared/consumer-context.js';

const FIRST_RESEND_MS = 50;
const MAX_RESEND_MS = 1000;

/** Tells the store how attempts ended. */
export class Settler {
  private readonly closing: Condition;
  private isClosed = false;

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly acks: AckBuffer,
    private readonly keepsPayloads: boolean,
  ) {
    this.closing = new Condition(context.clock);
  }

  /**
   * Tries at least once, and again for as long as the lease then had left. It takes a callback, since a
   * promise for each message slows a drain.
   */
  settle(attempt: Attempt, outcome: Outcome, done: (result: SettleResult) => void): void {
    if (outcome.kind !== 'done') return void this.sendAlone(attempt, outcome, false).then(done);
    const payload = this.keepsPayloads ? attempt.stored.body.bytes : undefined;
    const bytes = (outcome.result?.length ?? 0) + (payload?.length ?? 0);
    this.acks.add(attempt, outcome.result, bytes, (result) => {
      if (result !== 'not-sent' && result !== 'reply-lost') return done(result);
      void this.sendAlone(attempt, outcome, result === 'reply-lost').then(done);
    });
  }

  close(): void {
    this.isClosed = true;
    this.closing.check();
  }

  private async sendAlone(
    { id, token, heldUntilMs }: Attempt,
    outcome: Outcome,
    isInDoubt: boolean,
  ): Promise<SettleResult> {
    const { store, clock } = this.context;
    for (let failures = 1; ; failures++) {
      try {
        const result = await store.settle(this.topic, id, token, outcome);
        // An earlier try may be what ended the lease.
        return result === 'lost' && isInDoubt ? 'unknown' : result;
      } catch (error) {
        isInDoubt ||= mayHaveLanded(error);
        const againMs = clock.monotonicMs() + backoffMs(failures, FIRST_RESEND_MS, MAX_RESEND_MS);
        const isOver = !(error instanceof StoreUnavailableError) || againMs >= heldUntilMs;
        if (isOver || (await this.closing.until(() => this.isClosed, againMs))) return 'lost';
      }
    }
  }
}
