import { sourceOfNotices } from '../store/notices.js';
import type { Claim, Recovery, StoredSettings } from '../store/queue-store.js';
import { UnsupportedFormatError } from '../values/errors.js';
import { quote } from '../values/log.js';
import type { Attempt } from './running/attempt.js';
import { Consumer } from './consumer.js';
import type { ConsumerContext } from './shared/consumer-context.js';
import type { Handler } from '../handlers/handler.js';
import { LateCalls } from './running/late-calls.js';
import { SeriesKeeper } from './declaring/series-keeper.js';
import { SettingsKeeper } from './declaring/settings-keeper.js';

const MAX_CLAIM_SIZE = 128;
/** From this concurrency up, two half-size claims beat one whole. */
const HALVING_CONCURRENCY = 16;

function refuseToCall(): never {
  throw new Error(
    'The handler was not called: an earlier call for this message has outlasted its `timeout` and not settled.',
  );
}

/** Runs a handler on a topic's messages, within its concurrency. */
export class HandlerConsumer extends Consumer {
  private concurrency: number;
  private readonly lateCalls?: LateCalls;
  keeper?: SeriesKeeper;
  private readonly settingsKeeper?: SettingsKeeper;

  constructor(
    context: ConsumerContext,
    readonly handler: Handler,
  ) {
    super(context, handler.topic.name, handler.settings, handler.kind);
    const { timeoutMs, concurrency, shared = {}, onDead = false, isApart } = handler.settings;
    this.concurrency = concurrency;
    const source = sourceOfNotices(this.name);
    if (!source)
      this.settingsKeeper = new SettingsKeeper(context, this.name, { settings: shared, onDead });
    else if (isApart) this.settingsKeeper = new SettingsKeeper(context, source, { onDead: true });
    const allStuck = () => context.log.error(this.problem!);
    if (timeoutMs !== undefined)
      this.lateCalls = new LateCalls(context.clock, timeoutMs, concurrency, allStuck);
  }

  get claimSize(): number {
    const { concurrency } = this;
    const half = Math.min(Math.ceil(concurrency / 2), MAX_CLAIM_SIZE);
    return this.settings.maxSize ?? (concurrency < HALVING_CONCURRENCY ? concurrency : half);
  }

  setConcurrency(concurrency: number): void {
    this.concurrency = concurrency;
    if (this.lateCalls) this.lateCalls.concurrency = concurrency;
    this.loop.poke();
  }

  override get problem(): string | undefined {
    if (!this.lateCalls?.areAllStuck) return super.problem;
    return (
      `Topic ${quote(this.name)}: Every slot is held by a handler call that has outlasted its ` +
      '`timeout` and not settled, so no message can start. Make the handler end when its signal is aborted.'
    );
  }

  /**
   * Stores the handler's settings and series, and returns some expired leases. A topic in a newer format
   * stops this consumer alone. It rejects, and so fails a boot, if the topic may not move to format 2.
   */
  async recover(): Promise<Recovery | undefined> {
    const { store, admin } = this.context;
    const { leaseMs, onDead, shared } = this.settings;
    const stopIfTooNew = (error: unknown) => {
      if (!(error instanceof UnsupportedFormatError)) throw error;
      return void this.loop.giveUp(error);
    };
    // The deaths that recovery finds must be noted too. The counts only show whether the format is known.
    const declaresFirst = onDead || shared?.history;
    if (declaresFirst) {
      if (!(await admin.counts(this.name).catch(stopIfTooNew))) return undefined;
      await this.declare(undefined);
    }
    const found = await store.recover(this.name, leaseMs).catch(stopIfTooNew);
    if (!found) return undefined;
    this.executor.reporter.buried(found.buried);
    // An `@OnDead` needs no upgrade, so it can only have met a newer format.
    if (this.handler.kind === 'notice')
      return void (await this.settingsKeeper?.declare(undefined).catch(stopIfTooNew));
    if (!declaresFirst) await this.declare(found.stored);
    this.warnOfStraySeries(found.declared);
    return found;
  }

  private async declare(stored: StoredSettings | undefined): Promise<void> {
    const { repeat } = this.settings;
    const declareSeries = async () => {
      if (!repeat || this.loop.isStopped) return;
      await (this.keeper ??= new SeriesKeeper(this.context, this.handler, repeat)).declare();
    };
    // What may be refused goes first, so that a boot which fails has changed nothing.
    const hasEnd = repeat?.rule.endAtMs !== undefined;
    try {
      if (hasEnd) await declareSeries();
      await this.settingsKeeper?.declare(stored);
      this.loop.poke();
      if (!hasEnd) await declareSeries();
    } catch (error) {
      if (error instanceof UnsupportedFormatError) this.loop.giveUp(error);
      throw error;
    }
  }

  private warnOfStraySeries(stored: readonly string[]): void {
    const { context, handler, name } = this;
    if (this.loop.isStopped) return;
    for (const id of stored.filter((one) => one !== this.keeper?.id)) {
      context.log.warn(
        `Series ${quote(id)} of topic ${quote(name)} still fires, although ${handler.label} does not declare it. ` +
          `Once no running release does, end it with queue.cancel(${quote(name)}, ${quote(id)}), ` +
          'or keep it by declaring it with `queue.repeat`.',
      );
    }
  }

  free(): number {
    if (this.settingsKeeper?.mayClaim === false) return 0;
    return (this.concurrency - this.running) * (this.settings.maxSize ?? 1);
  }

  protected receive(attempts: Attempt[], claim: Claim): void {
    this.settingsKeeper?.compare(claim.stored);
    if (this.settings.maxSize === undefined) for (const one of attempts) this.enqueue([one]);
    else if (attempts.length > 0) this.enqueue(attempts);
  }

  private enqueue(attempts: Attempt[]): void {
    const { lateCalls, handler } = this;
    if (this.running >= this.concurrency) {
      // The concurrency was lowered while their claim was on its way.
      for (const attempt of attempts) this.executor.handBack(attempt);
      return;
    }
    this.running++;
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
        this.loop.poke();
      });
    });
  }

  override stop(): void {
    super.stop();
    this.keeper?.stop();
    this.settingsKeeper?.stop();
  }

  override close(): void {
    super.close();
    this.lateCalls?.close();
  }
}
