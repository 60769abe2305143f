// Only compiled. An expected error that does not come is an error itself.
import {
  defineTopic,
  type DelayedMessage,
  type DelayQueueAdmin,
  type DelayQueueService,
  type HistoryEntry,
  OnDelayed,
  OnDelayedBatch,
  type Topic,
} from 'nestjs-delay-queue';
import { of } from 'rxjs';
import { z } from 'zod';

interface Job {
  id: number;
}
interface File {
  url: string;
}
/** Compiles only if the value has exactly this type, which `any` does not. */
declare function exactly<Expected>(): <Actual>(
  value: Actual,
  ...proof: (<T>() => T extends Actual ? 1 : 2) extends <T>() => T extends Expected ? 1 : 2
    ? []
    : [never]
) => void;
declare function use<Expected>(...values: Expected[]): void;
declare const queue: DelayQueueService;
declare const admin: DelayQueueAdmin;
declare const file: File;

const exports = defineTopic<Job, File>('exports');
const jobs = defineTopic<Job>('jobs');
const schema = z.string().transform(({ length }) => length);
const lengths = defineTopic<string, number, File>('lengths', { schema });

export class Handlers {
  @OnDelayed(exports)
  @OnDelayed(jobs)
  @OnDelayed<Job>('plain')
  sync(job: Job) {
    return { url: `/${job.id}` };
  }

  @OnDelayed(exports)
  @OnDelayed(lengths)
  promise() {
    return Promise.resolve(file);
  }

  @OnDelayed(exports)
  observable() {
    return of(file);
  }

  @OnDelayedBatch(exports, { maxSize: 5 })
  batch() {
    return file;
  }

  @OnDelayed(jobs)
  @OnDelayed('plain')
  untyped() {}

  // @ts-expect-error -- no result
  @OnDelayed(exports)
  nothing() {}

  // @ts-expect-error -- another type
  @OnDelayed(exports)
  wrongSync() {
    return { url: 5 };
  }

  // @ts-expect-error -- a promise of another type
  @OnDelayed(exports)
  wrongPromise() {
    return Promise.resolve('url');
  }

  // @ts-expect-error -- an Observable of another type
  @OnDelayed(exports)
  wrongObservable() {
    return of('url');
  }

  // @ts-expect-error -- a batch with another type
  @OnDelayedBatch(exports, { maxSize: 5 })
  wrongBatch() {
    return [file];
  }
}

await queue.handle(exports, (job, message) => {
  exactly<Job>()(job);
  exactly<DelayedMessage<Job>>()(message);
  return file;
});
await queue.handle(exports, () => Promise.resolve(file));
await queue.handle(exports, () => of(file));
await queue.handle(lengths, (length) => (exactly<number>()(length), file), {
  repeat: { every: '1h', payload: 'text' },
});
await queue.handle(jobs, () => {});
await queue.handle('plain', (job: Job) => job.id);
await queue.handle<Job>('plain', (job) => exactly<Job>()(job));
// @ts-expect-error -- no result
await queue.handle(exports, () => {});
// @ts-expect-error -- a promise of another type
await queue.handle(exports, () => Promise.resolve(5));
// @ts-expect-error -- an Observable of another type
await queue.handle(exports, () => of(5));
// @ts-expect-error -- another payload
await queue.handle(exports, (url: string) => ({ url }));
// @ts-expect-error -- a series with another payload
await queue.handle(jobs, () => {}, { repeat: { every: '1h', payload: 5 } });

exactly<HistoryEntry<Job, File> | undefined>()(await queue.wait(exports, 1, { timeout: '1m' }));
exactly<HistoryEntry<Job, File> | undefined>()(await admin.history(exports, 1));
exactly<File | undefined>()((await queue.wait(lengths, 1))?.result);
exactly<unknown>()((await queue.wait(jobs, 1))?.result);
exactly<unknown>()((await queue.wait('plain', 1))?.result);
exactly<File | undefined>()((await queue.wait<Job, File>('plain', 1))?.result);
for (const { id, payload, result } of await admin.endings(exports, { outcome: 'dead' })) {
  exactly<string>()(id);
  exactly<Job | undefined>()(payload);
  exactly<File | undefined>()(result);
}
// @ts-expect-error -- no such outcome
await admin.endings(exports, { outcome: 'failed' });

// A topic with a result fits wherever one without does.
use<Topic<Job>>(exports, jobs);
use<Topic>(exports, lengths);
use<HistoryEntry | undefined>(await admin.history(exports, 1));
await queue.schedule(exports, { id: 1 });
await queue.schedule<Job>('plain', { id: 1 });
await queue.cancel(exports, 1);
exactly<Job | undefined>()((await queue.get(exports, 1))?.payload);
exactly<Job>()((await queue.take<Job>('plain')).payload);
// @ts-expect-error -- a wrong payload
await queue.schedule(exports, file);
