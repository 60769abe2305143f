import type { Ending, EndingListener, WaitStore } from '../../store/endings.js';
import { Alarm, type Clock } from '../../timers/clock.js';
import { StoreUnavailableError } from '../../values/errors.js';
import type { Waiter } from './waiter.js';

/** It listens for this long after its last waiter, since the next is likely to come soon. */
const LINGER_MS = 1000;
const RETRY_MS = 1000;

/** Rises with each look of this process, even from one `TopicWaiters` to the next. */
let lastMark = 0;

export interface WaitContext {
  readonly store: WaitStore;
  readonly clock: Clock;
  /** Whether this process has a handler for the topic, whose options the store has seen. */
  readonly hasDeclared: (topic: string) => boolean;
}

/** Tells the store which of a topic's ids this process waits for, and hands their endings out. */
export class TopicWaiters implements EndingListener {
  private readonly byId = new Map<string, Set<Waiter>>();
  /** The latest mark of each id that the store may have one for. */
  private readonly marks = new Map<string, number>();
  private isClosed = false;
  private readonly unlisten: () => void;
  private readonly retry: Alarm;
  private readonly idle: Alarm;

  constructor(
    private readonly context: WaitContext,
    private readonly topic: string,
    private readonly closed: () => void,
  ) {
    this.retry = new Alarm(context.clock, () => this.resync());
    this.idle = new Alarm(context.clock, () => this.closeIfIdle());
    this.unlisten = context.store.listen(topic, this);
  }

  add(waiter: Waiter): void {
    const { id } = waiter;
    this.byId.set(id, (this.byId.get(id) ?? new Set<Waiter>()).add(waiter));
    waiter.firstMark = lastMark + 1;
    void this.look(id, [waiter]);
  }

  remove(waiter: Waiter): void {
    const { id } = waiter;
    const waiters = this.byId.get(id);
    if (!waiters?.delete(waiter) || waiters.size > 0) return;
    this.byId.delete(id);
    if (this.marks.has(id)) void this.look(id, []);
    if (this.byId.size === 0)
      this.idle.setNoLaterThan(this.context.clock.monotonicMs() + LINGER_MS);
  }

  ended(id: string, mark: number, ending: Ending | undefined): void {
    if (mark >= (this.marks.get(id) ?? 0)) this.marks.delete(id);
    const waiters = [...(this.byId.get(id) ?? [])];
    const told = waiters.filter(({ firstMark }) => firstMark <= mark);
    if (ending) for (const waiter of told) waiter.resolve(ending);
    else if (told.length > 0) void this.look(id, told, true);
    const later = waiters.filter(({ firstMark }) => firstMark > mark);
    if (later.length > 0) void this.look(id, later);
  }

  resync(): void {
    void this.lookAtAll();
  }

  lookAtAll(): Promise<unknown> {
    const ids = new Set([...this.byId.keys(), ...this.marks.keys()]);
    return Promise.all([...ids].map((id) => this.look(id, [...(this.byId.get(id) ?? [])])));
  }

  close(): void {
    this.isClosed = true;
    this.retry.clear();
    this.idle.clear();
    this.unlisten();
    this.closed();
  }

  /** Unless it is for waiters that have yet to hear of the end, it takes the id's mark out of the store. */
  private async look(id: string, waiters: readonly Waiter[], isTold = false): Promise<void> {
    const { store, clock, hasDeclared } = this.context;
    const mark = waiters.length > 0 && !isTold ? ++lastMark : undefined;
    if (mark) this.marks.set(id, mark);
    const [marked, isDeclared] = [this.marks.get(id), hasDeclared(this.topic)];
    const unmark = () => this.marks.get(id) === marked && this.marks.delete(id);
    for (const waiter of waiters) waiter.isLooking = true;
    try {
      const found = await store.look(this.topic, id, mark);
      if (mark && found.isLive) return waiters.forEach((one) => one.sawLive(found, isDeclared));
      unmark();
      for (const waiter of waiters) waiter.sawEnd(found, isTold);
    } catch (error) {
      if (error instanceof StoreUnavailableError && !this.isClosed) {
        for (const waiter of waiters) waiter.obstacle = error.message;
        return this.retry.setNoLaterThan(clock.monotonicMs() + RETRY_MS);
      }
      unmark();
      for (const waiter of waiters) waiter.reject(error);
    }
  }

  private closeIfIdle(): void {
    if (this.byId.size > 0) return;
    if (this.marks.size === 0) this.close();
    else this.idle.set(this.context.clock.monotonicMs() + LINGER_MS);
  }
}
