// Only compiled. What users build by hand and switch over, written against the released types.
import type {
  AbortedError,
  BatchMessage,
  CancelResult,
  DelayedMessage,
  DelayQueueAdmin,
  DelayQueueEvents,
  DelayQueueService,
  ListedMessage,
  MessageInfo,
  MessageState,
  QueueHealth,
  RescheduleResult,
  ScheduleItem,
  ScheduleOptions,
  ScheduleResult,
  TakenMessage,
  TopicCounts,
  When,
} from 'nestjs-delay-queue';

const known = { id: 'a', topic: 'orders', attempt: 1 };
const stored = { ...known, payload: 1, dueAt: new Date() };

export const message: DelayedMessage<number> = {
  ...stored,
  signal: new AbortController().signal,
  snooze() {},
};
export const inBatch: BatchMessage<number> = {
  ...stored,
  signal: message.signal,
  snooze() {},
  fail() {},
};
export const taken: TakenMessage<number> = {
  ...stored,
  signal: message.signal,
  snooze() {},
  ack: () => Promise.resolve(true),
  fail: () => Promise.resolve(true),
};
export const info: MessageInfo<number> = { ...stored, state: 'pending' };
export const listed: ListedMessage = { ...stored, state: 'dead', lastError: 'failed' };
export const counts: TopicCounts = {
  pending: 1,
  due: 1,
  running: 0,
  dead: 0,
  oldestDueAgeMs: 5,
  paused: false,
};
export const scheduled: ScheduleResult = { id: 'a', dueAt: new Date(), status: 'created' };
export const health: QueueHealth = { status: 'up', reasons: [] };
export const events: DelayQueueEvents = {
  completed: { ...known, durationMs: 1 },
  retrying: { ...known, error: null, delayMs: 1 },
  dead: { ...known, error: null },
  leaseLost: known,
  storeDown: { error: new Error() },
  storeUp: { downMs: 1 },
};

// A table of cases stops compiling when its union gains a member, or loses one.
type Cases<Union extends string> = Record<Union, 0>;
type Replayed = Awaited<ReturnType<DelayQueueAdmin['replay']>>;

export const states: Cases<MessageState> = { pending: 0, running: 0, dead: 0 };
export const statuses: Cases<ScheduleResult['status']> = { created: 0, replaced: 0, kept: 0 };
export const cancels: Cases<CancelResult> = { cancelled: 0, running: 0, missing: 0 };
export const reschedules: Cases<RescheduleResult> = { rescheduled: 0, running: 0, missing: 0 };
export const replays: Cases<Replayed> = { replayed: 0, missing: 0 };
export const healths: Cases<QueueHealth['status']> = { up: 0, down: 0 };
export const aborts: Cases<AbortedError['code']> = {
  CANCELLED: 0,
  TIMED_OUT: 0,
  LEASE_LOST: 0,
  SHUTTING_DOWN: 0,
};

export const asWhen = (options: ScheduleOptions | ScheduleItem): When => options;
export const delayOf = (call: Parameters<DelayQueueService['schedule']>) => call[2].delay;
export const fake: Pick<DelayQueueService, 'schedule'> = {
  schedule: (_topic: unknown, _payload: unknown, { id }: ScheduleOptions) =>
    Promise.resolve({ id: String(id), dueAt: new Date(), status: 'created' }),
};
