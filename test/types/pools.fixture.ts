// Only compiled. An expected error that does not come is an error itself.
import type { IncomingHttpHeaders } from 'node:http';
import {
  type DelayedMessage,
  type DelayQueueOptions,
  type DelayQueueService,
  RetryAfterError,
  type RunningHandler,
} from 'nestjs-delay-queue';

declare function use<Expected>(...values: Expected[]): void;
declare const queue: DelayQueueService;
declare const message: DelayedMessage;
declare const nodeHeaders: IncomingHttpHeaders;

use<DelayQueueOptions>({
  pools: { db: { concurrency: 10 }, vendor: { rateLimit: { max: 5, per: '1s' } } },
  handlers: { orders: { pool: 'db' } },
});
// @ts-expect-error -- a pool is its limits
use<DelayQueueOptions>({ pools: { db: 10 } });
// @ts-expect-error -- each handler names its own
use<DelayQueueOptions>({ handlerDefaults: { pool: 'db' } });
queue.setConcurrency({ pool: 'db' }, 0);

const running: RunningHandler = await queue.handle('t', () => {}, { pool: 'db' });
use<Promise<void>>(running.close());
// @ts-expect-error -- it makes no batches
await queue.handle('t', () => {}, { maxSize: 5 });

await queue.schedule('t', 1, { retry: { attempts: 3 } });
await queue.scheduleMany('t', [
  { payload: 1, retry: ['1s', 5] },
  { payload: 2, retry: false },
]);
// @ts-expect-error -- a function cannot be stored
await queue.schedule('t', 1, { retry: () => 5 });
// @ts-expect-error -- a series has its handler's
await queue.repeat('t', 1, { id: 's', every: '1h', retry: false });
await queue.repeat('t', 1, { id: 's', every: '2w', timeZone: 'Europe/Berlin', skipAfter: '1h' });

use<boolean>(message.isLastAttempt);
use<RetryAfterError>(
  RetryAfterError.fromHeader(new Headers().get('retry-after')),
  RetryAfterError.fromHeader(nodeHeaders['retry-after'], { cause: 1 }),
);
