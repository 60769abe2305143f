import type { Claim } from '../store/queue-store.js';
import { Alarm } from '../timers/clock.js';
import { QueueClosedError } from '../values/errors.js';
import type { Topic } from '../values/topic.js';
import { type Attempt, Message } from './running/attempt.js';
import { Consumer } from './consumer.js';
import type { ConsumerContext } from './shared/consumer-context.js';
import type { TakenMessage } from '../handlers/delayed-message.js';
import type { HandlerSettings } from '../handlers/handler-options.js';

export interface TakeRequest {
  readonly topic: Topic;
  /** 0 looks once, and `Infinity` waits for ever. */
  readonly waitMs: number;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

interface Waiter {
  readonly request: TakeRequest;
  /** Only a claim with a higher number began after the call. */
  readonly afterLook: number;
  resolve(message: TakenMessage | undefined): void;
  reject(error: unknown): void;
}

const MAX_CLAIM_SIZE = 128;
const IDLE_MS = 3000;

/** Serves the callers of `take` on one topic, first come first served. Closes once it is idle. */
export class TakeConsumer extends Consumer {
  readonly claimSize = MAX_CLAIM_SIZE;
  private readonly waiters = new Set<Waiter>();
  private readonly idleCheck: Alarm;

  constructor(
    context: ConsumerContext,
    name: string,
    settings: HandlerSettings,
    private readonly closed: () => void,
  ) {
    super(context, name, settings, 'take');
    this.idleCheck = new Alarm(context.clock, () => this.closeIfIdle());
    this.loop.start();
  }

  /** With no callers it does not look again, so its last failure says nothing of now. */
  override get problem(): string | undefined {
    return this.loop.isStopped ? super.problem : undefined;
  }

  take(request: TakeRequest): Promise<TakenMessage | undefined> {
    const { clock } = this.context;
    const { waitMs, signal } = request;
    if (this.loop.isStopped) return Promise.reject(this.loop.error ?? new QueueClosedError());

    return new Promise((resolve, reject) => {
      const leaving =
        <T>(answer: (value: T) => void) =>
        (value: T) => {
          this.waiters.delete(waiter);
          stopWaiting?.();
          signal?.removeEventListener('abort', abort);
          this.loop.poke();
          this.checkIdleLater();
          answer(value);
        };
      const afterLook = this.loop.looks;
      const waiter: Waiter = {
        request,
        afterLook,
        resolve: leaving(resolve),
        reject: leaving(reject),
      };
      const abort = () => waiter.reject(signal?.reason);
      const stopWaiting =
        waitMs > 0 && waitMs < Infinity
          ? clock.callAt(clock.monotonicMs() + waitMs, () => waiter.resolve(undefined))
          : undefined;
      signal?.addEventListener('abort', abort);
      this.waiters.add(waiter);
      // A message that was scheduled a moment ago may be ahead of its wake-up.
      this.loop.lookNow();
    });
  }

  free(): number {
    return this.waiters.size;
  }

  override stop(): void {
    super.stop();
    for (const waiter of this.waiters) waiter.reject(new QueueClosedError());
  }

  override close(): void {
    super.close();
    this.idleCheck.clear();
    this.closed();
  }

  failed(error: Error): void {
    for (const waiter of this.waiters) {
      if (this.loop.isStopped || waiter.request.waitMs === 0) waiter.reject(error);
    }
  }

  protected receive(attempts: Attempt[], claim: Claim, look: number): void {
    for (const attempt of attempts) {
      const [waiter] = this.waiters;
      if (!waiter) this.executor.handBack(attempt);
      else if (this.executor.begin(attempt, waiter.request.topic, waiter.request.timeoutMs)) {
        waiter.resolve(this.messageOf(attempt));
      }
    }
    const hasMore = attempts.length > 0 && claim.wakeAtMs <= this.context.clock.monotonicMs();
    if (hasMore) return;
    for (const waiter of this.waiters) if (looksOnceAt(waiter, look)) waiter.resolve(undefined);
  }

  private checkIdleLater(): void {
    if (this.waiters.size === 0) this.idleCheck.set(this.context.clock.monotonicMs() + IDLE_MS);
  }

  private closeIfIdle(): void {
    if (this.waiters.size === 0 && this.isIdle) this.close();
    else this.checkIdleLater();
  }

  private messageOf(attempt: Attempt): TakenMessage {
    this.context.telemetry.instruments?.taken(this.name, attempt.delivery);
    return Object.assign(new Message(this.name, attempt), {
      ack: () => this.executor.endAwaited(attempt),
      fail: (error: unknown = 'fail() was called.') => this.executor.endAwaited(attempt, { error }),
    });
  }
}

function looksOnceAt({ request, afterLook }: Waiter, look: number): boolean {
  return request.waitMs === 0 && look > afterLook;
}
