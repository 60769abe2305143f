import type { Claim } from '../store/queue-store.js';
import { errorText, quote } from '../values/log.js';
import { AckBuffer } from './claiming/ack-buffer.js';
import type { Attempt } from './running/attempt.js';
import { ClaimLoop, type Demand } from './claiming/claim-loop.js';
import type { ConsumerContext } from './shared/consumer-context.js';
import type { Permits } from './pools/permits.js';
import { Executor } from './running/executor.js';
import type { HandlerSettings } from '../handlers/handler-options.js';
import type { Handler } from '../handlers/handler.js';
import { SeriesRealigner } from './running/series-realigner.js';

/** Takes a topic's messages for this process. A subclass says how many, and who gets them. */
export abstract class Consumer implements Demand {
  readonly loop: ClaimLoop;
  readonly executor: Executor;
  /** Handler calls that have not returned, even if their attempts have ended. */
  running = 0;
  private readonly acks = new AckBuffer(() => this.loop.poke());
  private readonly series: SeriesRealigner;
  private readonly unwatch: () => void;
  private readonly stopCounting: () => void;

  constructor(
    protected readonly context: ConsumerContext,
    readonly name: string,
    readonly settings: HandlerSettings,
    kind: Handler['kind'] | 'take',
  ) {
    const { acks } = this;
    this.loop = new ClaimLoop(context, name, this, acks);
    this.executor = new Executor(context, name, settings, acks, kind);
    this.series = new SeriesRealigner(context, name, () => this.executor.open);
    // Apart from the watch below, which goes on while the consumer drains.
    this.stopCounting = context.store.watch(name, { isConsumer: true });
    this.unwatch = context.store.watch(name, {
      wake: (atMs) => this.loop.wake(atMs),
      resync: () => {
        this.executor.resync();
        this.loop.lookNow();
      },
      cancelled: (id, token) => this.executor.cancel(id, token),
    });
  }

  /** A call to the store is on its way, or about to be. */
  get isCallingStore(): boolean {
    return this.loop.isBusy || this.executor.settling > 0;
  }

  get isIdle(): boolean {
    return !this.isCallingStore && this.running === 0 && this.executor.openCount === 0;
  }

  /** Why a due message would not start, if it would not. */
  get problem(): string | undefined {
    const { error } = this.loop;
    return error && `Topic ${quote(this.name)}: ${errorText(error)}`;
  }

  abstract readonly claimSize: number;

  abstract free(): number;

  deliver(claim: Claim, look: number, permits?: Permits): void {
    this.series.observe(claim);
    this.receive(this.executor.adopt(claim, permits), claim, look);
  }

  giveBack(claim: Claim): void {
    for (const attempt of this.executor.adopt(claim)) this.executor.handBack(attempt);
  }

  protected abstract receive(attempts: Attempt[], claim: Claim, look: number): void;

  /** Starts nothing more. What is running goes on. */
  stop(): void {
    this.stopCounting();
    this.loop.stop();
    this.executor.stop();
  }

  close(): void {
    this.unwatch();
    this.stop();
    // The loop's next step would find the connections closed.
    this.acks.flush();
    this.executor.close();
  }
}
