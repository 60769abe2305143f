import { AsyncResource } from 'node:async_hooks';
import type { Claim } from '../store/queue-store.js';
import { backoffMs } from '../values/backoff.js';
import { Alarm } from '../values/clock.js';
import { UnsupportedFormatError } from '../values/errors.js';
import { errorText, quote } from '../values/log.js';
import type { ConsumerContext } from './consumer-context.js';

/** Whoever the loop claims for. */
export interface Demand {
  /** How many more messages could start now. */
  free(): number;
  claim(max: number): Promise<Claim>;
  /** `look` numbers the claims from 1, in the order in which they began. */
  deliver(claim: Claim, look: number): void;
  failed?(error: Error): void;
}

const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 10_000;

/** Sleeps until a topic has something due, claims what there is room for, and sleeps again. */
export class ClaimLoop {
  /** How many claims have begun. */
  looks = 0;
  /** Why the last claim failed, until one succeeds. */
  error?: Error;

  private state: 'new' | 'running' | 'stopped' = 'new';
  private wakeAtMs = -Infinity;
  /** Claims on their way, each with the earliest wake-up heard since it left. */
  private flights: { heardMs: number }[] = [];
  private reserved = 0;
  private hasBacklog = false;
  private failures = 0;
  private pausedUntilMs = -Infinity;
  private isPoked = false;
  private readonly alarm: Alarm;
  /** Handlers must not inherit the AsyncLocalStorage of the request that happened to wake them. */
  private readonly scope = new AsyncResource('DelayQueueConsumer');

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    /** The most messages in one claim. */
    private readonly claimSize: number,
    private readonly demand: Demand,
  ) {
    this.alarm = new Alarm(context.clock, this.step);
  }

  get isBusy(): boolean {
    return this.isPoked || this.flights.length > 0;
  }

  get isStopped(): boolean {
    return this.state === 'stopped';
  }

  start(): void {
    if (this.state === 'new') this.state = 'running';
    this.poke();
  }

  stop(): void {
    this.state = 'stopped';
    this.alarm.clear();
  }

  /** Stops for good, because of the topic's format. */
  giveUp(error: Error): void {
    if (!this.isStopped) this.context.log.error(`Stopped consuming. ${error.message}`);
    this.error = error;
    this.stop();
  }

  /** A wake-up can overtake a claim's reply, so the earlier of the two times counts. */
  wake(atMs: number): void {
    for (const flight of this.flights) flight.heardMs = Math.min(flight.heardMs, atMs);
    if (atMs >= this.wakeAtMs) return;
    this.wakeAtMs = atMs;
    this.poke();
  }

  lookNow(): void {
    this.pausedUntilMs = -Infinity;
    this.wake(-Infinity);
    this.poke();
  }

  /** Call when demand may have grown. All the calls of one tick share a claim. */
  poke(): void {
    if (this.isPoked || this.state !== 'running') return;
    this.isPoked = true;
    process.nextTick(this.poked);
  }

  private readonly poked = () => {
    this.isPoked = false;
    this.step();
    this.context.activity.check();
  };

  private readonly step = () => this.scope.runInAsyncScope(() => this.claimOrSleep());

  private claimOrSleep(): void {
    if (this.state !== 'running') return;
    // With a backlog, a second claim keeps the store busy while the first is being handled.
    while (this.flights.length < (this.hasBacklog ? 2 : 1)) {
      const free = this.demand.free() - this.reserved;
      if (free <= 0) return this.alarm.clear();
      const atMs = Math.max(this.wakeAtMs, this.pausedUntilMs);
      if (atMs > this.context.clock.monotonicMs()) return this.alarm.set(atMs);
      void this.claim(Math.min(free, this.claimSize));
    }
  }

  private async claim(max: number): Promise<void> {
    const { clock, recheckMs, activity } = this.context;
    const look = ++this.looks;
    const flight = { heardMs: Infinity };
    this.flights.push(flight);
    this.reserved += max;
    let claim: Claim | undefined;
    try {
      claim = await this.demand.claim(max);
    } catch (error) {
      this.pauseAfter(error as Error);
      this.demand.failed?.(error as Error);
    }
    // Two replies that are handled together leave again together, and then Node and the store take
    // turns instead of working at once. So the second waits until the first's successor has left.
    if (this.isPoked && claim?.messages.length)
      await new Promise((resolve) => setImmediate(resolve));
    this.flights = this.flights.filter((other) => other !== flight);
    this.reserved -= max;
    this.poke();

    if (claim) {
      const nowMs = clock.monotonicMs();
      this.failures = 0;
      if (!this.isStopped) this.error = undefined;
      this.hasBacklog = claim.wakeAtMs <= nowMs;
      this.wakeAtMs = Math.min(claim.wakeAtMs, flight.heardMs, nowMs + recheckMs);
      this.demand.deliver(claim, look);
    }
    activity.check();
  }

  private pauseAfter(error: Error): void {
    if (error instanceof UnsupportedFormatError) return this.giveUp(error);
    if (this.isStopped) return;
    const { clock, log } = this.context;
    if (this.failures++ === 0) {
      log.warn(`Topic ${quote(this.topic)} waits until the store answers: ${errorText(error)}`);
    }
    this.error = error;
    this.hasBacklog = false;
    this.wakeAtMs = -Infinity;
    this.pausedUntilMs =
      clock.monotonicMs() + backoffMs(this.failures, FIRST_PAUSE_MS, MAX_PAUSE_MS);
  }
}
