import { Inject, Injectable, Scope } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import {
  DelayQueueModule,
  DelayQueueService,
  InvalidArgumentError,
  OnDead,
  RetryAfterError,
} from 'nestjs-delay-queue';
import {
  batchHandler,
  bootApp,
  closeApps,
  deadHandler,
  handler,
  startApp,
} from '../support/app.js';
import { moduleOf } from '../support/decorate.mjs';
import { rejection } from '../support/scripted.js';
import { deferred, inbox } from '../support/waiting.js';

afterEach(closeApps);

const idle = () => {};
const fail = () => Promise.reject(new Error('boom'));
const start = (options, ...providers) => startApp({ store: 'memory', ...options }, providers);

async function expectFailedBoot(boot, message) {
  const error = await rejection(boot);
  expect(error).toBeInstanceOf(InvalidArgumentError);
  expect(error.message).toMatch(message);
}

describe('a wrong option fails the boot, and is named', () => {
  it.each([
    [{ handlers: { tt: {} } }, /`handlers` lists the topic "tt", which has no handler/],
    [{ handlers: { tt: {} }, consume: false }, /`handlers` lists the topic "tt"/],
    [{ handlers: { 't notices': {} } }, /each key of handlers/],
    [
      { handlers: { t: { concurency: 1 } } },
      /Handler.handle, with `handlers\["t"\]`: Unknown option "concurency"/,
    ],
    [{ handlers: { t: { concurrency: NaN } } }, /`handlers\["t"\]`: `concurrency` must be/],
    [{ handlers: { t: { maxSize: 5 } } }, /`handlers\["t"\]`: Unknown option "maxSize"/],
    [{ handlers: { t: 5 } }, /`handlers\["t"\]`: `handlers` must be an object/],
    [{ handlers: [] }, /`handlers` must be a plain object/],
    [{ handlers: new Map() }, /`handlers` must be a plain object/],
    [{ context: idle }, /`context` must be \{ capture, run \}/],
    [{ context: { capture: idle } }, /`context.run` must be a function/],
    [{ context: { captur: idle, run: idle } }, /`context.capture` must be a function/],
    [{ handlerDefaults: { keepDead: 100 } }, /`keepDead` must be false or limits/],
  ])('%j', (options, message) =>
    expectFailedBoot(start(options, handler('t', idle), deadHandler('t', idle)), message),
  );

  it.each([
    [{ keepDead: true }, /`keepDead` must be false or limits/],
    [{ keepDead: null }, /`keepDead` must be an object/],
    [{ keepDead: { age: 3600 } }, /"age" in `keepDead`/],
    [{ keepDead: { for: 0 } }, /`keepDead.for`/],
    [{ keepDead: { max: -1 } }, /`keepDead.max`/],
    [{ history: true }, /`history` must be false or limits/],
    [{ history: '7d' }, /`history` must be false or limits/],
    [{ history: { max: 10 } }, /`history.for`/],
    [{ history: { for: '1d', max: 0 } }, /`history.max`/],
    [{ repeat: { every: '1h', startAt: 'tomorrow' } }, /`startAt` must be ISO 8601/],
  ])('on a handler: %j', async (settings, message) => {
    await expectFailedBoot(start({}, handler('t', idle, settings)), message);
    await expectFailedBoot(start({ handlers: { t: settings } }, handler('t', idle)), message);
  });

  it('as a second @OnDead on a topic does', () =>
    expectFailedBoot(
      start({}, deadHandler('t', idle), deadHandler('t', idle)),
      /Topic "t" has two @OnDead methods/,
    ));
});

describe('`handlers`', () => {
  it('can come from injected config', async () => {
    const sizes = inbox();
    const config = moduleOf({ providers: [{ provide: 'SIZE', useValue: '2' }], exports: ['SIZE'] });
    const useFactory = (maxSize) => ({ store: 'memory', handlers: { t: { maxSize } } });
    const { app } = await bootApp({
      imports: [DelayQueueModule.forRootAsync({ imports: [config], inject: ['SIZE'], useFactory })],
      providers: [batchHandler('t', ({ length }) => sizes.push(length), { maxSize: 9 })],
    });
    await app.get(DelayQueueService).scheduleMany('t', Array(3).fill({ payload: 1 }));
    expect(await sizes.next()).toBe(2);
  });

  it('may name topics that this process leaves to others', async () => {
    const handlers = { t: { concurrency: 1 } };
    const apps = [
      await start({ handlers, consume: false }),
      await start({ handlers, consume: false }, handler('t', idle)),
    ];
    for (const { logs } of apps) expect(logs.at(-1).text).toMatch('Handling 0 topics');
  });
});

describe('setConcurrency', () => {
  const early = (topic) => ({
    provide: 'early',
    inject: [DelayQueueService],
    useFactory: (queue) => queue.setConcurrency(topic, 2),
  });

  it('works before the handlers are found', async () => {
    const [started, end] = [inbox(), deferred()];
    const provider = handler('t', () => (started.push(), end.promise), { concurrency: 1 });
    const { queue, admin } = await start({}, provider, early('t'));
    await queue.scheduleMany('t', Array(3).fill({ payload: 1 }));
    await Promise.all([started.next(), started.next()]);
    expect(await admin.counts('t')).toMatchObject({ running: 2 });
    end.resolve();
  });

  it('refuses a topic that this process does not handle, and a wrong number', async () => {
    await expectFailedBoot(
      start({}, handler('t', idle), early('tt')),
      /no handler for the topic "tt"/,
    );
    const { queue } = await start({ consume: ['t'] }, handler('t', idle), handler('u', idle));
    expect(() => queue.setConcurrency('u', 1)).toThrow(/no handler for the topic "u"/);
    expect(() => queue.setConcurrency('t', 0)).not.toThrow();
    expect(() => queue.setConcurrency('t', -1)).toThrow(/`concurrency` must be a whole number/);
  });
});

describe('@OnDead', () => {
  it('warns of a topic that has no handler in the app', async () => {
    const { logs } = await start({ consume: ['tt'] }, deadHandler('tt', idle));
    expect(logs).toContainEqual({
      level: 'warn',
      text: expect.stringMatching(/Handler.handle awaits the deaths of topic "tt"/),
    });
  });

  it('follows `consume`, and is not counted as a topic', async () => {
    const topics = inbox();
    const providers = ['t', 'u'].map((topic) => deadHandler(topic, () => topics.push(topic)));
    const options = { consume: ['t'], handlerDefaults: { retry: false } };
    const { queue, logs } = await start(options, handler('t', fail), ...providers);
    await queue.schedule('u', 1);
    await (await queue.take('u')).fail();
    await queue.schedule('t', 1);
    expect([await topics.next(), topics.items.length]).toEqual(['t', 1]);
    expect(logs.map(({ text }) => text).join()).toMatch('Handling 1 topic:');
  });

  it('on a request-scoped provider gets the notice as REQUEST', async () => {
    const seen = inbox();
    @Injectable({ scope: Scope.REQUEST })
    class Scoped {
      constructor(@Inject(REQUEST) readonly request) {}
      @OnDead('t')
      note(payload, notice) {
        seen.push([payload, notice.id, notice === this.request]);
      }
    }
    const { queue } = await start({}, handler('t', fail, { retry: false }), Scoped);
    await queue.schedule('t', 'p', { id: 'a' });
    expect(await seen.next()).toEqual(['p', 'a', true]);
  });
});

it.each([null, NaN, '120', 'Wed, 21 Oct 2026 07:28:00 GMT', new Date(NaN), Date.now()])(
  'RetryAfterError refuses %p, and names itself',
  (after) => expect(() => new RetryAfterError(after)).toThrow(/`RetryAfterError\(after\)` must be/),
);
