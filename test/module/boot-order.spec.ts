import { Global, Module } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { DelayQueueAdmin, DelayQueueModule, DelayQueueService } from 'nestjs-delay-queue';
import { handler, recordingLogger } from '../support/app.js';
import { NOW, range, scripted, TOPIC } from '../support/scripted.js';
import { sleep, until } from '../support/waiting.js';
import { moduleOf, useBoot } from './boot.js';

const boot = useBoot();
const OPTIONS = { store: 'memory', shutdownTimeout: 40 };

const overdue = {
  provide: 'overdue',
  inject: [DelayQueueService],
  useFactory: (queue) => ({ onModuleInit: () => queue.schedule(TOPIC, null, NOW) }),
};

/** An app with an overdue message, and a bootstrap hook in the given place. */
function appWith(place, isGlobal, onApplicationBootstrap, handle) {
  const providers = [{ provide: 'hook', useValue: { onApplicationBootstrap } }];
  @Global()
  @Module({ providers })
  class GlobalModule {}
  const modules = {
    'a later global module': [GlobalModule],
    'a module': [moduleOf({ providers })],
  };
  return {
    imports: [DelayQueueModule.forRoot({ ...OPTIONS, isGlobal }), ...(modules[place] ?? [])],
    providers: [overdue, handler(TOPIC, handle), ...(place in modules ? [] : providers)],
  };
}

describe.each([
  ['a later global module', true],
  ['a later global module', false],
  ['a module', true],
  ['the root module', true],
])('with onApplicationBootstrap in %s (isGlobal: %s)', (place, isGlobal) => {
  it('handlers start after it', async () => {
    const order = [];
    const hook = () => sleep(30).then(() => order.push('hook'));
    await boot(appWith(place, isGlobal, hook, () => order.push('handled')));
    await until(() => order.length === 2);
    expect(order).toEqual(['hook', 'handled']);
  });

  it('no handler starts if it fails', async () => {
    let runs = 0;
    const hook = () => sleep(30).then(() => Promise.reject(new Error('no boot')));
    const app = await Test.createTestingModule(appWith(place, isGlobal, hook, () => runs++))
      .setLogger(recordingLogger())
      .compile();
    await expect(app.init()).rejects.toThrow('no boot');
    await sleep(30);
    expect(runs).toBe(0);
    expect(await app.get(DelayQueueAdmin).health()).toMatchObject({ status: 'down' });
  });
});

it('has one consumer although the hooks run twice, as in a hybrid app on Nest 10 and 11', async () => {
  const { calls, provider } = scripted({ concurrency: 2 });
  const app = await boot({ imports: [DelayQueueModule.forRoot(OPTIONS)], providers: [provider] });
  // What a microservice that was connected with `deferInitialization` does when it starts.
  await app.callInitHook();
  await app.callBootstrapHook();

  const items = range(5).map((payload) => ({ payload, ...NOW }));
  await app.get(DelayQueueService).scheduleMany(TOPIC, items);
  await until(() => calls.items.length >= 2);
  await sleep(20);
  expect(await app.get(DelayQueueAdmin).counts(TOPIC)).toMatchObject({ running: 2, pending: 3 });
});
