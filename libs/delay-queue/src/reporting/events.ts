import { readChoice, refuse } from '../values/arguments.js';
import { failureText } from '../values/failure-text.js';
import { framesOf, type Log, quote } from '../values/log.js';

/** The events of `queue.on`, by name. Each tells only of this process. */
export interface DelayQueueEvents {
  /** A handler succeeded, and the store has recorded it. */
  completed: { topic: string; id: string; attempt: number; durationMs: number };
  /** An attempt failed, and another follows after `delayMs`. */
  retrying: { topic: string; id: string; attempt: number; error: unknown; delayMs: number };
  /** A message, or one occurrence of a series, has failed for good. */
  dead: { topic: string; id: string; attempt: number; error: unknown };
  /** This process lost a lease, so the message may be delivered again. */
  leaseLost: { topic: string; id: string; attempt: number };
  /** A connection to Redis was lost. It comes once for each outage. */
  storeDown: { error: Error };
  /** Every connection to Redis is back, after `downMs`. */
  storeUp: { downMs: number };
}

type Name = keyof DelayQueueEvents;
const NAMES = ['completed', 'retrying', 'dead', 'leaseLost', 'storeDown', 'storeUp'] as const;

/** An emitter whose listeners cannot harm the caller, or each other. */
export class Events {
  private readonly listeners: { [N in Name]?: ((event: never) => unknown)[] } = {};

  /** For the test clock: every failed attempt, even a discarded one, which raises no event. */
  onFailure?: (failure: DelayQueueEvents['dead']) => void;

  constructor(private readonly log: Log) {}

  on<N extends Name>(name: N, listener: (event: DelayQueueEvents[N]) => unknown): () => void {
    readChoice(name, 'event', NAMES);
    if (typeof listener !== 'function') refuse('listener', 'a function', listener);
    const guarded = async (event: DelayQueueEvents[N]) => {
      try {
        await listener(event);
      } catch (error) {
        this.log.error(`A '${name}' listener threw ${quote(failureText(error))}`, framesOf(error));
      }
    };
    this.listeners[name] = [...(this.listeners[name] ?? []), guarded];
    return () => {
      this.listeners[name] = this.listeners[name]?.filter((other) => other !== guarded);
    };
  }

  has(name: Name): boolean {
    return !!this.listeners[name]?.length;
  }

  emit<N extends Name>(name: N, event: DelayQueueEvents[N]): void {
    for (const listener of this.listeners[name] ?? []) listener(event as never);
  }
}
