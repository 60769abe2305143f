import type { CallLimit } from './call-limit.js';
import type { CallQueue } from './call-queue.js';
import type { Operation } from './operation.js';
import type { IdChain } from './open-calls.js';

export type AnyOperation = Operation<unknown, unknown, unknown>;

let lastOrder = 0;

/** One caller's request, until it has an answer. Its times are those of its lane's timer. */
export class Call {
  readonly order = ++lastOrder;
  /** The next in its queue. */
  next: Call | undefined = undefined;

  /** The unanswered calls on its id, and its neighbours among them. */
  chain: IdChain | undefined = undefined;
  before: Call | undefined = undefined;
  after: Call | undefined = undefined;
  /** It is out of its queue until `before` is answered, or takes it along. */
  isParked = false;
  /** The number of the script run that it is in, or was last in. */
  runNumber = 0;

  /** It has waited for Redis since no earlier than this. */
  sinceMs: number;
  /** Redis has refused it for now, so answers to other calls no longer extend its wait. */
  wasRefused = false;
  /** If its reply was lost and it is to be sent again: until when that copy can land. Else 0. */
  lostUntilMs = 0;

  constructor(
    readonly operation: AnyOperation,
    readonly input: unknown,
    readonly bytes: number,
    readonly madeAtMs: number,
    readonly queue: CallQueue,
    readonly limit: CallLimit | undefined,
    readonly resolve: (result: never) => void,
    readonly reject: (error: Error) => void,
  ) {
    this.sinceMs = madeAtMs;
  }

  /** Time behind calls that Redis is answering is not time spent waiting for Redis. */
  get waitingSinceMs(): number {
    return this.wasRefused ? this.sinceMs : Math.max(this.sinceMs, this.queue.answeredAtMs);
  }
}
