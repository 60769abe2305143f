// How ids have ended, and how a process hears of it.
import type { Body } from '../values/payload.js';

/** How a message, or an occurrence of a series, ended. */
export type EndingOutcome = 'completed' | 'cancelled' | 'dead';

/** An entry of a topic's history. */
export interface Ending {
  readonly outcome: EndingOutcome;
  readonly dueAtMs: number;
  readonly endedAtMs: number;
  readonly attempt: number;
  readonly startedAtMs?: number;
  readonly group?: string;
  readonly error?: string;
  readonly result?: Body;
  readonly payload?: Body;
}

export interface EndingQuery {
  readonly outcome?: EndingOutcome;
  readonly group?: string;
  readonly offset: number;
  readonly limit: number;
}

/** What a waiter learns of its id. */
export interface Look {
  readonly keepsHistory: boolean;
  /** The history has lately failed to record some ending, which may have been this id's. */
  readonly hasMissed?: boolean;
  /** It has a message that is pending or running. */
  readonly isLive: boolean;
  /** Differs for each of the id's endings, and is 0 if it has none. */
  readonly stamp: number;
  /** Left out if the caller now waits, and if a later message may have ended unrecorded. */
  readonly ending?: Ending;
}

export interface EndingListener {
  /** The id was left with nothing to run, some time after the look with this mark. The ending may not come along. */
  ended(id: string, mark: number, ending: Ending | undefined): void;
  /** News may have been missed. */
  resync(): void;
}

export interface WaitStore {
  /**
   * With a mark, this process is told when the id, if it is live, has ended. Without one, it no longer
   * is. It keeps its place among the calls on its id.
   */
  look(topic: string, id: string, mark?: number): Promise<Look>;
  /** Returns a function that stops the listening. */
  listen(topic: string, listener: EndingListener): () => void;
}
