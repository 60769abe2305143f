import type { CallQueue } from './call-queue.js';

/** Calls that came from one `scheduleMany`. */
export interface Group {
  /** Once one has failed, those not yet sent are not sent. */
  failure?: Error;
}

/** One caller's request, from the moment it is made until it has an answer. */
export class Call {
  /**
   * - `queued`: in its queue.
   * - `parked`: set aside until the call before it on its id is answered.
   * - `sent`: awaiting its reply.
   * - `lost`: its connection is gone, but it could still land.
   */
  state: 'queued' | 'parked' | 'sent' | 'lost' | 'answered' = 'queued';
  /** The unanswered calls on the same id that were made just before and just after. */
  before: Call | undefined = undefined;
  after: Call | undefined = undefined;
  /** The next in its queue. */
  next: Call | undefined = undefined;
  /** The number of the batch that it is in, or was last in. */
  batch = 0;
  /** It was sent, the reply was lost, and it is being sent again. */
  isResent = false;

  constructor(
    readonly queue: CallQueue,
    readonly id: string | undefined,
    readonly input: unknown,
    readonly bytes: number,
    readonly order: number,
    /** Monotonic. */
    public deadlineMs: number,
    readonly resolve: (result: never) => void,
    readonly reject: (error: Error) => void,
    readonly group: Group | undefined,
  ) {}
}
