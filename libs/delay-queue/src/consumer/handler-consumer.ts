import { quote } from '../values/log.js';
import type { Attempt } from './attempt.js';
import { Consumer } from './consumer.js';
import type { ConsumerContext } from './consumer-context.js';
import type { HandlerSettings } from './handler-options.js';
import type { Handler } from './handler.js';
import { type Slot, Slots } from './slots.js';

const MAX_CLAIM_SIZE = 128;
/** From this concurrency up, two half-size claims beat one whole. */
const HALVING_CONCURRENCY = 16;
/** A call is stuck if it goes on for this long after its timeout, or for as long again. */
const MAX_WIND_DOWN_MS = 1000;

function claimSizeOf({ concurrency, maxSize }: HandlerSettings): number {
  if (maxSize !== undefined) return maxSize;
  if (concurrency < HALVING_CONCURRENCY) return concurrency;
  return Math.min(Math.ceil(concurrency / 2), MAX_CLAIM_SIZE);
}

/** Runs a handler on a topic's messages, within its concurrency. */
export class HandlerConsumer extends Consumer {
  private readonly slots: Slots;
  private readonly stuckTimers = new Set<() => void>();

  constructor(
    context: ConsumerContext,
    private readonly handler: Handler,
  ) {
    super(context, handler.topic.name, handler.settings, claimSizeOf(handler.settings));
    this.slots = new Slots(handler.settings.concurrency);
  }

  override get problem(): string | undefined {
    if (!this.slots.areAllStuck) return super.problem;
    return (
      `Topic ${quote(this.name)}: Every slot is held by a handler call that has outlasted its ` +
      '`timeout` and not settled, so no message can start. Make the handler end when its signal is aborted.'
    );
  }

  free(): number {
    return this.slots.free * (this.settings.maxSize ?? 1);
  }

  protected receive(attempts: Attempt[]): void {
    if (this.settings.maxSize === undefined) for (const one of attempts) this.enqueue([one]);
    else if (attempts.length > 0) this.enqueue(attempts);
  }

  private enqueue(attempts: Attempt[]): void {
    const slot = this.slots.take();
    this.running++;
    this.context.starts.add(() => {
      const stopWatching = this.watchForHang(attempts, slot);
      void this.executor.run(attempts, this.handler).then(() => {
        stopWatching?.();
        this.slots.release(slot);
        this.running--;
        this.loop.poke();
      });
    });
  }

  private watchForHang(attempts: Attempt[], slot: Slot): (() => void) | undefined {
    const { timeoutMs } = this.settings;
    if (timeoutMs === undefined) return undefined;
    const { clock, log } = this.context;
    const atMs = clock.monotonicMs() + timeoutMs + Math.min(timeoutMs, MAX_WIND_DOWN_MS);
    const cancel = clock.callAt(atMs, () => {
      this.stuckTimers.delete(cancel);
      this.slots.markStuck(
        slot,
        attempts.map(({ id }) => id),
      );
      if (this.slots.areAllStuck) log.error(this.problem!);
      this.loop.poke();
    });
    this.stuckTimers.add(cancel);
    return () => this.stuckTimers.delete(cancel) && cancel();
  }

  override close(): void {
    super.close();
    for (const cancel of this.stuckTimers) cancel();
  }
}
