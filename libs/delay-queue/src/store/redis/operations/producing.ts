// The calls that store, move and cancel messages.
import type { Due } from '../../../values/due.js';
import type {
  CancelResult,
  NewMessage,
  NewSeries,
  RescheduleResult,
  ScheduleResult,
} from '../../queue-store.js';
import { Script } from '../connection/script.js';
import type { Operation, Reply, Request } from '../lanes/operation.js';
import * as lua from '../lua/bundle.generated.js';
import { toLabel } from './places.js';
import { joinRecords } from './record.js';
import { codeAt, type Codes, toMs } from './replies.js';

const STATUSES = ['created', 'replaced', 'kept'] as const;
const MOVED = ['missing', 'rescheduled', 'running'] as const;
const CANCELLED = ['missing', 'cancelled', 'running'] as const;

/** A delay as itself, and a fixed time as a negative number. */
export const encodeDue = ({ kind, ms }: Due) => (kind === 'delay' ? ms : -1 - ms);

const dueAtMsOf = ({ kind, ms }: Due, fromUs: number) => (kind === 'at' ? ms : toMs(fromUs) + ms);

export function encodeMessages(messages: NewMessage[]): Request {
  const { blob, sizes } = joinRecords(messages.map(({ body }) => body));
  const ids = messages.map(({ id }) => id);
  const dues = messages.map(({ due }) => encodeDue(due));
  const keeps = messages.some(({ keep }) => keep) && messages.map(({ keep }) => keep);
  const labels =
    messages.some(({ placement }) => placement) &&
    messages.map(({ placement }) => toLabel(placement));
  const maxWaits =
    messages.some(({ maxWaitMs }) => maxWaitMs !== undefined) &&
    messages.map(({ maxWaitMs }) => maxWaitMs ?? false);
  return { args: [ids, dues, sizes, keeps, labels, maxWaits], blob };
}

type Scheduled = [isNewTopic: boolean, statuses: Codes, dueAtUs: number[] | number];

function decodeScheduled({ values, target }: Reply<Scheduled>, messages: NewMessage[]) {
  const [isNewTopic, statuses, times] = values;
  if (isNewTopic) target.mayBeNew?.();
  const taken = typeof times === 'number' ? messages : messages.slice(0, times.length);
  return taken.map(({ id, due }, at) => ({
    id,
    dueAt: new Date(typeof times === 'number' ? dueAtMsOf(due, times + at) : toMs(times[at]!)),
    status: STATUSES[codeAt(statuses, at)],
  }));
}

export const schedule: Operation<NewMessage, ScheduleResult, Scheduled> = {
  script: new Script(lua.schedule),
  maxBatch: 128,
  mayCreate: true,
  encode: encodeMessages,
  decode: decodeScheduled,
};

type Repeated = [] | [isNewTopic: boolean, status: Codes, dueAtUs: number];

export function encodeSeries(
  message: NewMessage | undefined,
  placement: NewSeries['placement'],
  declared?: NewSeries['declared'],
): Request | undefined {
  if (!message) return undefined;
  const { args, blob } = encodeMessages([{ ...message, placement }]);
  const { laterMs = false } = message;
  const { by = false, replaces = false } = declared ?? {};
  return { args: [args, laterMs === Infinity ? -1 : laterMs, by, replaces], blob };
}

export const repeat: Operation<NewSeries, ScheduleResult | undefined, Repeated> = {
  script: new Script(lua.putSeries),
  mayCreate: true,
  encode([series], { serverNowMs }) {
    const { build, placement, declared } = series!;
    return encodeSeries(build(serverNowMs), placement, declared);
  },
  decode({ values, target }, [series]) {
    if (values.length === 0) return [undefined];
    const [isNewTopic, status, dueAtUs] = values;
    if (isNewTopic) target.mayBeNew?.();
    return [
      { id: series!.id, dueAt: new Date(toMs(dueAtUs)), status: STATUSES[codeAt(status, 0)] },
    ];
  },
};

/** A handler's series, which its process would put again, and so does not wait for replicas. */
export const declareSeries: typeof repeat = { ...repeat, effect: 'repeatable' };

interface Move {
  readonly id: string;
  readonly due: Due;
}

export const encodeMoves = (moves: Move[]): Request => ({
  args: [moves.map(({ id }) => id), moves.map(({ due }) => encodeDue(due))],
});

export const reschedule: Operation<Move, RescheduleResult, Codes> = {
  script: new Script(lua.reschedule),
  maxBatch: 128,
  encode: encodeMoves,
  decode: ({ values }, inputs) => inputs.map((_, at) => MOVED[codeAt(values, at)]),
};

export const cancel: Operation<string, CancelResult, [Codes, number]> = {
  script: new Script(lua.cancel),
  maxBatch: 128,
  encode: (ids) => ({ args: ids }),
  decode: ({ values: [codes, count] }, inputs) =>
    inputs.slice(0, count).map((_, at) => CANCELLED[codeAt(codes, at)]),
};
