// Only compiled. An expected error that does not come is an error itself.
import { AsyncLocalStorage } from 'node:async_hooks';
import {
  type DeadNotice,
  defineTopic,
  type DelayedMessage,
  type DelayQueueAdmin,
  type DelayQueueOptions,
  type DelayQueueService,
  type HistoryEntry,
  OnDead,
  OnDelayed,
  RetryAfterError,
  type ScheduleOptions,
} from 'nestjs-delay-queue';
import { z } from 'zod';

interface Order {
  id: number;
}
declare function use<Expected>(...values: Expected[]): void;
declare const queue: DelayQueueService;
declare const admin: DelayQueueAdmin;
declare const message: DelayedMessage;
declare const configured: number | undefined;

const orders = defineTopic<Order>('orders');
const lengths = defineTopic('lengths', { schema: z.string().transform(({ length }) => length) });

await queue.schedule(orders, { id: 1 });
await queue.schedule(orders, { id: 1 }, { id: 1, group: 'shop' });
await queue.schedule(orders, { id: 1 }, { id: 1, delay: '1m', maxWait: '5m' });
await queue.schedule(orders, { id: 1 }, { id: 1 } satisfies ScheduleOptions);
await queue.scheduleMany(orders, [{ payload: { id: 1 } }, { payload: { id: 2 }, delay: 5 }]);
// @ts-expect-error -- a wrong payload, with no options
await queue.schedule(orders, {});
// @ts-expect-error -- two times
await queue.schedule(orders, { id: 1 }, { delay: 1, at: 1 });
// @ts-expect-error -- `reschedule` still needs a time
await queue.reschedule(orders, 1, {});

queue.setConcurrency(orders, 5);
use<HistoryEntry | undefined>(await admin.history(orders, 1));
export const outcomes: Record<HistoryEntry['outcome'], 0> = { completed: 0, cancelled: 0, dead: 0 };

use<Date | undefined>(message.occurrenceAt);
use<string | undefined>(message.context?.tenant);
// @ts-expect-error -- only a series has it
use<Date>(message.occurrenceAt);

await queue.repeat(orders, { id: 1 }, { id: 's', every: '1h', startAt: new Date(), endAt: 1 });
const series = await queue.get(orders, 's');
if (series?.repeat) {
  use<Date | undefined>(series.repeat.startAt, series.repeat.endAt);
  if (series.repeat.cron === undefined) use<number>(series.repeat.every);
  else use<string>(series.repeat.timeZone);
  await queue.repeat(orders, series.payload, { ...series.repeat, id: series.id });
  await queue.repeat(orders, series.payload, { ...series.repeat, id: 's', endAt: '2100-01-01Z' });
}

use<Error>(new RetryAfterError('1m'), new RetryAfterError(new Date(), { cause: 1 }));
// @ts-expect-error -- it needs a pause
use(new RetryAfterError());

const storage = new AsyncLocalStorage<Record<string, string>>();
use<DelayQueueOptions>(
  { handlers: { [orders.name]: { concurrency: configured, keepDead: false }, other: undefined } },
  { handlers: { batches: { maxSize: 5 }, digests: { digest: true } } },
  { handlerDefaults: { history: { for: '7d' }, keepDead: { max: 5 }, retry: (n) => n < 3 && n } },
  { context: { capture: () => storage.getStore(), run: (all, next) => storage.run(all, next) } },
  { context: { capture: () => ({ tenant: storage.getStore()?.id }), run: (_, next) => next() } },
);
// @ts-expect-error -- no such option
use<DelayQueueOptions>({ handlers: { orders: { concurency: 5 } } });
// @ts-expect-error -- a history needs `for`
use<DelayQueueOptions>({ handlerDefaults: { history: { max: 5 } } });
// @ts-expect-error -- fields are text
use<DelayQueueOptions>({ context: { capture: () => ({ id: 1 }), run: (_, next) => next() } });
// @ts-expect-error -- `capture` is synchronous
use<DelayQueueOptions>({ context: { capture: () => Promise.resolve({}), run() {} } });
// @ts-expect-error -- `capture` needs `run`
use<DelayQueueOptions>({ context: { capture: () => undefined } });

export class Handlers {
  @OnDelayed(orders, {
    retry: (attempt, error) => (error instanceof TypeError ? false : `${attempt}s`),
    repeat: { cron: '0 9 * * *', endAt: new Date(), payload: { id: 1 } },
  })
  choosing() {}

  // @ts-expect-error -- a retry function is synchronous
  @OnDelayed(orders, { retry: () => Promise.resolve(5) })
  awaiting() {}

  // @ts-expect-error -- `true` is no pause
  @OnDelayed(orders, { retry: (attempt: number) => attempt < 3 })
  undecided() {}

  @OnDead(orders)
  @OnDead('plain')
  dead(order: Order, { id, topic, group, attempt, error }: DeadNotice) {
    use<number>(order.id, attempt);
    use<string>(id, topic, error, group ?? '');
  }

  @OnDead(lengths)
  output(length: number) {
    use(length);
  }

  // @ts-expect-error -- another type
  @OnDead(orders)
  wrong(order: string) {
    use(order);
  }

  // @ts-expect-error -- a notice is not a message
  @OnDead(orders)
  mistaken(order: Order, notice: DelayedMessage<Order>) {
    use<unknown>(order, notice);
  }
}
