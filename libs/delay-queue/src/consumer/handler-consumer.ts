import { sourceOfNotices } from '../store/notices.js';
import type { Claim, Recovery } from '../store/queue-store.js';
import { UnsupportedFormatError } from '../values/errors.js';
import { quote } from '../values/log.js';
import type { Attempt } from './attempt.js';
import { Consumer } from './consumer.js';
import type { ConsumerContext } from './consumer-context.js';
import type { Handler } from './handler.js';
import { LateCalls } from './late-calls.js';
import { SeriesKeeper } from './series-keeper.js';
import { SettingsKeeper } from './settings-keeper.js';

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
  private readonly settingsKeeper: SettingsKeeper;

  constructor(
    context: ConsumerContext,
    readonly handler: Handler,
  ) {
    super(context, handler.topic.name, handler.settings, handler.kind);
    const { timeoutMs, concurrency, shared = {}, onDead = false } = handler.settings;
    this.concurrency = concurrency;
    const source = sourceOfNotices(this.name);
    this.settingsKeeper = source
      ? new SettingsKeeper(context, source, { onDead: true })
      : new SettingsKeeper(context, this.name, { settings: shared, onDead });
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

  /** Stores the handler's settings and series. Rejects, and so fails a boot, if the topic may not move to the format that they need. */
  async declare({ stored, declared }: Recovery): Promise<void> {
    try {
      await this.settingsKeeper.declare(stored);
      this.loop.poke();
      await this.declareSeries(declared);
    } catch (error) {
      if (error instanceof UnsupportedFormatError) this.loop.giveUp(error);
      throw error;
    }
  }

  /** Declares the handler's series, and warns of those `stored` that it no longer declares. */
  private async declareSeries(stored: readonly string[]): Promise<void> {
    const { context, handler, name } = this;
    const { repeat } = handler.settings;
    if (this.loop.isStopped) return;
    if (repeat) this.keeper ??= new SeriesKeeper(context, handler, repeat);
    for (const id of stored.filter((one) => one !== this.keeper?.id)) {
      context.log.warn(
        `Series ${quote(id)} of topic ${quote(name)} still fires, although ${handler.label} does not declare it. ` +
          `Once no running release does, end it with queue.cancel(${quote(name)}, ${quote(id)}), ` +
          'or keep it by declaring it with `queue.repeat`.',
      );
    }
    await this.keeper?.declare();
  }

  free(): number {
    if (!this.settingsKeeper.mayClaim) return 0;
    return (this.concurrency - this.running) * (this.settings.maxSize ?? 1);
  }

  protected receive(attempts: Attempt[], claim: Claim): void {
    this.settingsKeeper.compare(claim.stored);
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
    this.settingsKeeper.stop();
  }

  override close(): void {
    super.close();
    this.lateCalls?.close();
  }
}
