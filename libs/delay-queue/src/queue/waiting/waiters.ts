import type { Ending } from '../../store/endings.js';
import { Alarm, systemClock } from '../../timers/clock.js';
import { setImmediate } from '../../timers/real.js';
import { within } from '../../timers/within.js';
import { QueueClosedError } from '../../values/errors.js';
import { TopicWaiters, type WaitContext } from './topic-waiters.js';
import { Waiter } from './waiter.js';

const LAST_LOOK_MS = 100;

export interface WaitRequest {
  readonly topic: string;
  readonly id: string;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
  /** Resolves once the store has what was written to the id by other ways. */
  readonly catchUp?: (waiter: Waiter) => Promise<unknown>;
}

/** Every call of `wait` in an app, from its start to its end. */
export class Waiters {
  private readonly all = new Set<Waiter>();
  private readonly byTopic = new Map<string, TopicWaiters>();
  /** On real time even under a test clock, which stands still while an app closes. */
  private readonly closing = new Alarm(systemClock, () => this.close());
  private isClosed = false;

  constructor(private readonly context: WaitContext) {}

  wait({ topic, id, timeoutMs, signal, catchUp }: WaitRequest): Promise<Ending | undefined> {
    if (this.isClosed) throw new QueueClosedError();
    const { clock } = this.context;
    return new Promise((resolve, reject) => {
      const leaving =
        <T>(answer: (value: T) => void) =>
        (value: T) => {
          waiter.isOver = true;
          stopTimer();
          signal?.removeEventListener('abort', abort);
          this.all.delete(waiter);
          this.byTopic.get(topic)?.remove(waiter);
          answer(value);
        };
      const waiter: Waiter = new Waiter(topic, id, leaving(resolve), leaving(reject));
      const abort = () => waiter.reject(signal?.reason);
      // If the process was blocked, the news may be waiting to be read, or its look to be answered.
      const giveUp = () => waiter.timeOut(timeoutMs);
      const timeOut = () => {
        if (waiter.isOver || !waiter.isLooking) return giveUp();
        stopTimer = systemClock.callAt(performance.now() + LAST_LOOK_MS, giveUp);
      };
      let stopTimer = clock.callAt(clock.monotonicMs() + timeoutMs, () => setImmediate(timeOut));
      signal?.addEventListener('abort', abort);
      this.all.add(waiter);
      this.begin(waiter, catchUp).catch(waiter.reject);
    });
  }

  /** Another process may yet end their messages, but requests that wait must not hold a shutdown up. */
  closeWithin(ms: number): void {
    if (!this.isClosed) this.closing.setNoLaterThan(performance.now() + ms);
  }

  /** After a drain, whose last endings may be ahead of their news. */
  async lookAgain(): Promise<void> {
    const looks = [...this.byTopic.values()].map((topic) => topic.lookAtAll());
    if (this.all.size > 0) await within(LAST_LOOK_MS, Promise.all(looks));
  }

  close(): void {
    this.isClosed = true;
    this.closing.clear();
    for (const waiter of this.all) waiter.reject(new QueueClosedError());
    for (const topic of this.byTopic.values()) topic.close();
  }

  private async begin(waiter: Waiter, catchUp: WaitRequest['catchUp']): Promise<void> {
    if (catchUp) await catchUp(waiter);
    if (waiter.isOver) return;
    const { topic } = waiter;
    if (!this.byTopic.has(topic)) {
      this.byTopic.set(
        topic,
        new TopicWaiters(this.context, topic, () => this.byTopic.delete(topic)),
      );
    }
    this.byTopic.get(topic)!.add(waiter);
  }
}
