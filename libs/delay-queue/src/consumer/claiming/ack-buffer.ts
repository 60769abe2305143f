import type { Claim, Owned, SettleResult } from '../../store/queue-store.js';
import { mayHaveLanded } from '../../values/errors.js';

/** The store's answer to an ack or, if it has yet to be sent alone, why. */
type AckResult = SettleResult | 'not-sent' | 'reply-lost';

interface Ack extends Owned {
  readonly done: (result: AckResult) => void;
}

/** Keeps the claim's script short. */
const MAX_ACKS_PER_CLAIM = 500;

/**
 * Holds successes until the claim loop's next step, which follows within one turn of the event loop.
 * If that step makes a claim they ride on it, which saves a script. If not, it flushes them.
 */
export class AckBuffer {
  private readonly acks: Ack[] = [];

  constructor(private readonly askForStep: () => void) {}

  add({ id, token }: Owned, done: Ack['done']): void {
    this.acks.push({ id, token, done });
    this.askForStep();
  }

  async rideOn(claim: (acks: readonly Owned[]) => Promise<Claim>): Promise<Claim> {
    const acks = this.acks.splice(0, MAX_ACKS_PER_CLAIM);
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
