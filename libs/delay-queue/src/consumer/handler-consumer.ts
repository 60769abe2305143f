import { sourceOfNotices } from '../store/notices.js';
import type { Claim, Recovery } from '../store/queue-store.js';
import { UnsupportedFormatError } from '../values/errors.js';
import { errorText, quote } from '../values/log.js';
import type { Attempt } from './running/attempt.js';
import { Consumer } from './consumer.js';
import type { ConsumerContext } from './shared/consumer-context.js';
import type { Handler } from '../handlers/handler.js';
import { LateCalls } from './running/late-calls.js';
import { Declarer } from './declaring/declarer.js';
import { HandlerSeries } from './declaring/handler-series.js';
import type { Pool } from './pools/pool.js';
import { Seat } from './pools/seat.js';

const MAX_CLAIM_SIZE = 128;
/** From this concurrency up, two half-size claims beat one whole. */
const HALVING_CONCURRENCY = 16;
const RECOVERY_PAUSE_MS = 1000;

function refuseToCall(): never {
  throw new Error(
    'The handler was not called: an earlier call for this message has outlasted its `timeout` and not settled.',
  );
}

/** Runs a handler on a topic's messages, within its concurrency and its pool's. */
export class HandlerConsumer extends Consumer {
  readonly seat: Seat | undefined;
  /** Unset while it follows its pool's. */
  private ownConcurrency: number | undefined;
  private readonly lateCalls?: LateCalls;
  readonly declaredSeries?: HandlerSeries;
  private readonly declarer: Declarer;
  /** For an `@OnDead` whose app has no handler that would ask its topic for notices. */
  private readonly sourceDeclarer?: Declarer;
  /** Why the declarations could not be looked at, until they have been. */
  private lookError?: Error;
  private stopRetry?: () => void;

  constructor(
    context: ConsumerContext,
    readonly handler: Handler,
    private readonly pool: Pool | undefined,
  ) {
    const { timeoutMs, concurrency, shared: settings, onDead, isApart, repeat } = handler.settings;
    // It may refuse its payload, so it comes before anything that would have to be closed.
    const series = repeat && new HandlerSeries(context, handler, repeat);
    super(context, handler.topic.name, handler.settings, handler.kind);
    this.declaredSeries = series;
    this.ownConcurrency = handler.settings.fillsPool ? undefined : concurrency;
    this.seat = pool && new Seat(context.clock, pool, handler.settings, () => this.loop.poke());
    const looked = (error?: Error) => {
      this.lookError = error;
      if (error instanceof UnsupportedFormatError) this.giveUp(error);
      else this.loop.poke();
    };
    this.declarer = new Declarer(context, this.name, { settings, onDead, series, looked });
    if (isApart)
      this.sourceDeclarer = new Declarer(context, sourceOfNotices(this.name)!, { onDead: true });
    const allStuck = () => context.log.error(this.problem!);
    if (timeoutMs !== undefined)
      this.lateCalls = new LateCalls(context.clock, timeoutMs, this, pool, allStuck);
  }

  /** The most calls that it could have if it were alone in its pool. */
  get concurrency(): number {
    const shared = this.pool?.concurrency ?? Infinity;
    return Math.min(
      shared,
      this.ownConcurrency ?? (shared < Infinity ? shared : this.settings.concurrency),
    );
  }

  get claimSize(): number {
    const { concurrency } = this;
    const half = Math.min(Math.ceil(concurrency / 2), MAX_CLAIM_SIZE);
    return this.settings.maxSize ?? (concurrency < HALVING_CONCURRENCY ? concurrency : half);
  }

  setConcurrency(concurrency: number): void {
    this.ownConcurrency = concurrency;
    this.loop.poke();
  }

  override get problem(): string | undefined {
    if (this.lookError && this.revision === undefined)
      return `Topic ${quote(this.name)}: ${errorText(this.lookError)}`;
    if (!this.lateCalls?.areAllStuck) return super.problem;
    const { pool } = this;
    const slot =
      pool && pool.stuck.size >= pool.concurrency ? `slot of the pool ${quote(pool.name)}` : 'slot';
    return (
      `Topic ${quote(this.name)}: Every ${slot} is held by a handler call that has outlasted its ` +
      '`timeout` and not settled, so no message can start. Make the handler end when its signal is aborted.'
    );
  }

  get revision(): string | undefined {
    return this.declarer.revision;
  }

  /**
   * Stores what the handler declares, and then returns some expired leases, so that any deaths among
   * them are noted. A topic in a newer format stops this consumer alone.
   */
  async recover(): Promise<Recovery | undefined> {
    try {
      await Promise.all([this.declarer.look(), this.sourceDeclarer?.look()]);
      if (this.loop.isStopped) return undefined;
      const found = await this.context.store.recover(this.name, this.settings.leaseMs);
      this.executor.reporter.buried(found.buried);
      return this.handler.kind === 'notice' ? undefined : found;
    } catch (error) {
      this.lookError = error as Error;
      if (error instanceof UnsupportedFormatError) return void this.giveUp(error);
      throw error;
    }
  }

  /** For a handler that came after the boot. Resolves after the first try, and goes on until one succeeds. */
  async recoverLate(isFirst = true): Promise<void> {
    try {
      await this.recover();
    } catch (error) {
      if (this.loop.isStopped) return;
      const { clock, log } = this.context;
      if (isFirst)
        log.warn(`Topic ${quote(this.name)} waits until the store answers: ${errorText(error)}`);
      this.stopRetry = clock.callAt(
        clock.monotonicMs() + RECOVERY_PAUSE_MS,
        () => void this.recoverLate(false),
      );
    }
  }

  private giveUp(error: Error): void {
    this.loop.giveUp(error);
    this.declarer.stop();
    this.sourceDeclarer?.stop();
  }

  free(): number {
    if (this.revision === undefined) return 0;
    return (this.concurrency - this.running) * (this.settings.maxSize ?? 1);
  }

  protected receive(attempts: Attempt[], claim: Claim): void {
    if (claim.isOutdated) {
      this.declarer.noteOutdated();
      this.loop.lookNow();
    }
    if (this.settings.maxSize === undefined) for (const one of attempts) this.enqueue([one]);
    else if (attempts.length > 0) this.enqueue(attempts);
  }

  private enqueue(attempts: Attempt[]): void {
    const { lateCalls, handler, pool } = this;
    if (this.running >= this.concurrency || (pool && pool.running >= pool.concurrency)) {
      // The concurrency was lowered while their claim was on its way.
      for (const attempt of attempts) this.executor.handBack(attempt);
      return;
    }
    this.running++;
    if (pool) pool.running++;
    if (!lateCalls?.forbid(attempts)) return this.start(attempts, handler);
    // The earlier call may be about to heed its signal.
    lateCalls.afterWindDown(() =>
      this.start(
        attempts,
        lateCalls.forbid(attempts) ? { ...handler, invoke: refuseToCall } : handler,
      ),
    );
  }

  private start(attempts: Attempt[], handler: Handler): void {
    this.context.starts.add(() => {
      const settled = this.lateCalls?.watch(attempts);
      void this.executor.run(attempts, handler).then(() => {
        settled?.();
        this.running--;
        this.pool?.endCall();
        this.loop.poke();
      });
    });
  }

  override stop(): void {
    super.stop();
    this.stopRetry?.();
    this.declarer.stop();
    this.sourceDeclarer?.stop();
  }

  override close(): void {
    super.close();
    this.declarer.close();
    this.sourceDeclarer?.close();
    this.lateCalls?.close();
  }
}
