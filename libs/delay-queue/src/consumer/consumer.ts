import type { Claim } from '../store/queue-store.js';
import type { Attempt } from './attempt.js';
import { Attempts } from './attempts.js';
import { ClaimLoop, type Demand } from './claim-loop.js';
import type { ConsumerContext } from './consumer-context.js';
import type { HandlerSettings } from './handler-options.js';

/** Takes a topic's messages for this process. A subclass says how many, and who gets them. */
export abstract class Consumer implements Demand {
  readonly loop: ClaimLoop;
  readonly attempts: Attempts;
  private readonly unwatch: () => void;

  constructor(
    protected readonly context: ConsumerContext,
    readonly name: string,
    readonly settings: HandlerSettings,
    claimSize: number,
  ) {
    this.attempts = new Attempts(context, name, settings);
    this.loop = new ClaimLoop(context, name, claimSize, this);
    this.unwatch = context.store.watch(name, {
      wake: (atMs) => this.loop.wake(atMs),
      resync: () => {
        this.loop.lookNow();
        this.attempts.resync();
      },
      cancelled: (id, token) => this.attempts.cancel(id, token),
    });
  }

  /** Handler calls that have not returned, even if their attempts have ended. */
  get running(): number {
    return 0;
  }

  /** A call to the store is on its way, or about to be. */
  get isCallingStore(): boolean {
    return this.loop.isBusy || this.attempts.settler.isBusy;
  }

  get isIdle(): boolean {
    return !this.isCallingStore && this.running === 0 && this.attempts.openCount === 0;
  }

  abstract free(): number;

  protected abstract receive(attempts: Attempt[], claim: Claim, look: number): void;

  claim(max: number): Promise<Claim> {
    return this.attempts.settler.claimWithAcks(max, this.settings);
  }

  deliver(claim: Claim, look: number): void {
    const attempts = this.attempts.adopt(claim);
    if (!this.loop.isStopped) return this.receive(attempts, claim, look);
    for (const attempt of attempts) this.attempts.handBack(attempt);
  }

  stop(): void {
    this.loop.stop();
  }

  dispose(): void {
    this.stop();
    this.unwatch();
    this.attempts.dispose();
  }
}
