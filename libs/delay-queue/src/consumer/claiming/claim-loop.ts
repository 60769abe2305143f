import type { Claim } from '../../store/queue-store.js';
import { backoffMs } from '../../timers/backoff.js';
import { Alarm } from '../../timers/clock.js';
import { setImmediate } from '../../timers/real.js';
import { UnsupportedFormatError } from '../../values/errors.js';
import { errorText, quote } from '../../values/log.js';
import type { AckBuffer } from './ack-buffer.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import type { HandlerSettings } from '../../handlers/handler-options.js';
import { Gap } from './gap.js';

/** Whoever the loop claims for. */
export interface Demand {
  readonly settings: HandlerSettings;
  /** The most messages in one claim. */
  readonly claimSize: number;
  /** Of the topic's declarations, if it has a say in them. */
  readonly revision?: string;
  /** How many more messages could start now. */
  free(): number;
  /** `look` numbers the claims from 1, in the order in which they began. */
  deliver(claim: Claim, look: number): void;
  /** Returns a claim's messages to the store, unstarted. */
  giveBack(claim: Claim): void;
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
  /** The earliest time that a reply or a wake-up has named since the last claim left. */
  private wakeAtMs = -Infinity;
  private hasBacklog = false;
  private claimsOnTheirWay = 0;
  /** How many messages those claims asked for. */
  private reserved = 0;
  private failures = 0;
  private pausedUntilMs = -Infinity;
  private isPoked = false;
  private readonly gap = new Gap();
  private readonly alarm: Alarm;

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly demand: Demand,
    private readonly acks: AckBuffer,
  ) {
    this.alarm = new Alarm(context.clock, () => this.step());
  }

  get isBusy(): boolean {
    return this.isPoked || this.claimsOnTheirWay > 0;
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

  wake(atMs: number): void {
    if (atMs >= this.wakeAtMs) return;
    this.wakeAtMs = atMs;
    this.poke();
  }

  lookNow(): void {
    this.pausedUntilMs = this.gap.endMs = this.wakeAtMs = -Infinity;
    this.poke();
  }

  /** Asks for a step, when slots or acks may have come. All the pokes before it share that step. */
  poke(): void {
    if (this.isPoked) return;
    this.isPoked = true;
    // The step must not inherit the async context of the request or handler that poked.
    this.context.rootScope.runInAsyncScope(setImmediate, undefined, this.poked);
  }

  private readonly poked = () => {
    this.isPoked = false;
    this.step();
    this.context.activity.check();
  };

  private step(): void {
    if (this.state === 'running') this.claimOrSleep();
    this.acks.flush();
  }

  private claimOrSleep(): void {
    if (this.context.headStart.holds(this)) return;
    // With a backlog, a second claim keeps the store busy while the first is being handled.
    while (this.claimsOnTheirWay < (this.hasBacklog ? 2 : 1)) {
      const free = this.demand.free() - this.reserved;
      if (free <= 0) return this.alarm.clear();
      const { hasBacklog, wakeAtMs, pausedUntilMs, gap } = this;
      const atMs = hasBacklog ? -Infinity : Math.max(wakeAtMs, pausedUntilMs, gap.endMs);
      if (atMs > this.context.clock.monotonicMs()) return this.alarm.set(atMs);
      void this.claim(Math.min(free, this.demand.claimSize));
    }
  }

  private async claim(max: number): Promise<void> {
    const { revision, settings } = this.demand;
    const { leaseMs, rateLimit } = settings;
    const digest = settings.shared?.digest;
    const look = ++this.looks;
    const { headStart } = this.context;
    const sinceMs = headStart.nowMs();
    this.wakeAtMs = Infinity;
    this.claimsOnTheirWay++;
    this.reserved += max;
    try {
      const claim = await this.acks.rideOn((acks) =>
        this.context.store.claim(this.topic, { max, leaseMs, rateLimit, digest, revision, acks }),
      );
      const isTooSoon = headStart.precedes(sinceMs, this.failures > 0);
      this.planNext(claim);
      if (isTooSoon) {
        this.demand.giveBack(claim);
        this.lookNow();
      } else this.demand.deliver(claim, look);
    } catch (error) {
      this.pauseAfter(error as Error);
      this.demand.failed?.(error as Error);
    }
    this.claimsOnTheirWay--;
    this.reserved -= max;
    // Behind the starts of these messages, so that the next claim carries the quick ones' acks.
    this.poke();
  }

  private planNext(claim: Claim): void {
    const { clock, recheckMs } = this.context;
    const nowMs = clock.monotonicMs();
    this.failures = 0;
    if (!this.isStopped) this.error = undefined;
    this.hasBacklog = claim.wakeAtMs <= nowMs;
    this.gap.note(claim, nowMs);
    // A wake-up can overtake a claim's reply, so the earlier of the two times counts.
    this.wakeAtMs = Math.min(this.wakeAtMs, claim.wakeAtMs, nowMs + recheckMs);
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
