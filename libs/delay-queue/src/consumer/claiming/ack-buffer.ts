import type { Ack, Claim, Owned, SettleResult } from '../../store/queue-store.js';
import { mayHaveLanded } from '../../values/errors.js';

/** The store's answer to an ack or, if it has yet to be sent alone, why. */
type AckResult = SettleResult | 'not-sent' | 'reply-lost';

interface HeldAck extends Ack {
  /** What the store must copy to record it. */
  readonly bytes: number;
  readonly done: (result: AckResult) => void;
}

/** These keep the claim's script short. */
const MAX_ACKS_PER_CLAIM = 500;
const MAX_BYTES_PER_CLAIM = 256 * 1024;

/**
 * Holds successes until the claim loop's next step, which follows within one turn of the event loop.
 * If that step makes a claim they ride on it, which saves a script. If not, it flushes them.
 */
export class AckBuffer {
  private readonly acks: HeldAck[] = [];

  constructor(private readonly askForStep: () => void) {}

  add(
    { id, token }: Owned,
    result: Buffer | undefined,
    bytes: number,
    done: HeldAck['done'],
  ): void {
    this.acks.push({ id, token, result, bytes, done });
    this.askForStep();
  }

  async rideOn(claim: (acks: readonly Ack[]) => Promise<Claim>): Promise<Claim> {
    let total = 0;
    const over = this.acks.findIndex(({ bytes }) => (total += bytes) > MAX_BYTES_PER_CLAIM);
    const acks = this.acks.splice(0, Math.min(over < 0 ? Infinity : over, MAX_ACKS_PER_CLAIM));
    let answer: Claim;
    try {
      answer = await claim(acks);
    } catch (error) {
      for (const { done } of acks) done(mayHaveLanded(error) ? 'reply-lost' : 'not-sent');
      throw error;
    }
    acks.forEach(({ done }, at) => done(answer.acked[at]!));
    return answer;
  }

  flush(): void {
    for (const { done } of this.acks.splice(0)) done('not-sent');
  }
}
