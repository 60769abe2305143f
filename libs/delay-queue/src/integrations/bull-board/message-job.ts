import type { QueueJob, QueueJobJson } from '@bull-board/api/typings/app';
import type { IdDetails, ListedMessage } from '../../admin/admin-types.js';
import type { When } from '../../queue/queue-types.js';
import type { BoardSource } from './board-source.js';
import { displayable } from './displayable.js';
import { refusal } from './refusals.js';

export type BoardStatus = 'active' | 'waiting' | 'delayed' | 'failed';

/** What the request that a job was read for means by its actions. */
export interface Purpose {
  /** It acts on many jobs, so one that has changed is passed over, and the others are counted. */
  readonly tally?: { retried: number };
  /** The time that it asks for, which Bull Board passes on only as a delay by the app's clock. */
  readonly pickedAt?: () => Date;
}

const CHANGED = 'The message has started, finished or been removed since the page was loaded.';
const PAYLOAD_GONE =
  'The id was cancelled or scheduled again while this attempt ran, so its payload is no longer stored.';

const dataOf = ({ payload, payloadError }: ListedMessage) => payloadError ?? displayable(payload);

/** `undefined` if there is nothing to show. */
export function statusOf({ message, running, readAt }: IdDetails): BoardStatus | undefined {
  if (running) return 'active';
  if (message?.state === 'pending') return message.dueAt <= readAt ? 'waiting' : 'delayed';
  return message && 'failed';
}

/** One message or running attempt, as it was when it was read, in the shape of a Bull Board job. */
export class MessageJob implements QueueJob {
  readonly opts = {};

  constructor(
    private readonly source: BoardSource,
    private readonly details: IdDetails,
    private readonly status: BoardStatus,
    private readonly purpose: Purpose,
  ) {}

  get id(): string {
    return this.details.id;
  }

  getState(): Promise<BoardStatus> {
    return Promise.resolve(this.status);
  }

  toJSON(): QueueJobJson {
    const { id, message, running } = this.details;
    const { dueAt, attempt } = running ?? message!;
    const successor = running && message?.state === 'pending' ? message : undefined;
    const own = successor ? undefined : message;
    const due = dueAt.toISOString();
    // The board needs a time of adding, which is not stored, and shows "Will run at" only after a
    // delay. So both show the due time, a millisecond apart.
    const delay = this.status === 'delayed' ? 1 : undefined;
    return {
      id,
      name: `due ${due}, ${attempt} ${attempt === 1 ? 'attempt' : 'attempts'}`,
      data: own ? dataOf(own) : PAYLOAD_GONE,
      opts: {
        ...{ state: own?.state ?? 'running', dueAt: due, attempt, delay },
        successor: successor && { dueAt: successor.dueAt.toISOString(), data: dataOf(successor) },
      },
      timestamp: dueAt.getTime() - (delay ?? 0),
      delay,
      attemptsMade: attempt,
      failedReason: own?.lastError ?? '',
      stacktrace: null,
      progress: 0,
      returnvalue: undefined,
    };
  }

  promote(): Promise<void> {
    return this.move({ delay: 0 });
  }

  changeDelay(delayMs: number): Promise<void> {
    const at = this.purpose.pickedAt?.();
    if (!at) return this.move({ delay: delayMs });
    // A time in the past would make the topic look late.
    return this.move(at > this.details.readAt ? { at } : { delay: 0 });
  }

  async retry(): Promise<void> {
    const { topic, id } = this.details;
    const result = await this.source.admin.replay(topic, id);
    const { tally } = this.purpose;
    if (tally) tally.retried += Number(result === 'replayed');
    else if (result !== 'replayed') throw refusal(409, CHANGED);
  }

  async remove(): Promise<void> {
    const { topic, id } = this.details;
    if (this.status === 'active') throw refusal(409, 'The message is running.');
    const result = await this.source.queue.cancel(topic, id);
    if (result === 'missing') throw refusal(409, CHANGED);
    if (result === 'running') {
      throw refusal(409, 'The message had just started. It is cancelled, but may still complete.');
    }
  }

  private async move(when: When): Promise<void> {
    const { topic, id } = this.details;
    const result = await this.source.queue.reschedule(topic, id, when);
    if (result !== 'rescheduled') throw refusal(409, CHANGED);
  }
}
