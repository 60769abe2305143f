import { AsyncLocalStorage } from 'node:async_hooks';
import { APP_GUARD, APP_INTERCEPTOR } from '@nestjs/core';
import {
  startMetrics,
  startObserved,
  startTracing,
  stopTelemetry,
} from '../../../integrations/support/telemetry.js';
import { inbox, until } from '../../../support/waiting.js';
import { startWith } from '../handling/support.js';
import { boom, listen } from '../support.js';
import { DURING_BOOT } from './handle.js';
import { hourly, idle, startPool } from './support.js';

const storage = new AsyncLocalStorage();

export function surroundingsSuite(options) {
  const start = (more, ...providers) => startWith(options, more, ...providers);

  describe('a handler from `handle`', () => {
    it.each([
      ['alone', {}],
      ['in a pool', { pool: 'p' }],
    ])('%s never runs in the async context that made it', async (_, own) => {
      const { queue } = await start({ pools: { p: { concurrency: 1, ...hourly(9) } } });
      const seen = inbox();
      const note = () => seen.push(storage.getStore());
      queue.on('retrying', note);
      await storage.run('request', async () => {
        await queue.schedule('t', 1);
        await queue.handle('t', () => (note(), boom()), { retry: [5], ...own });
      });
      expect([await seen.next(), await seen.next(), await seen.next()]).toEqual(
        Array(3).fill(undefined),
      );
    });

    it("runs in each message's `context`, and gives its series none", async () => {
      const context = {
        capture: () => storage.getStore(),
        run: (fields, next) => storage.run(fields, next),
      };
      const { queue } = await start({ context });
      const seen = inbox();
      const note = () => seen.push(storage.getStore());
      await storage.run({ tenant: 'maker' }, () =>
        queue.handle('t', note, { repeat: { every: '1h' } }),
      );
      await storage.run({ tenant: 'sender' }, () => queue.schedule('t', 1));
      expect(await seen.next()).toEqual({ tenant: 'sender' });
      await queue.reschedule('t', 'repeat', { delay: 0 });
      expect(await seen.next()).toBeUndefined();
    });

    it('takes global enhancers under `enhancers`, even if it was made before them', async () => {
      const seen = [];
      const guard = { canActivate: (host) => (seen.push('guard'), host.getArgs()[0] !== 'bad') };
      const interceptor = { intercept: (_, next) => (seen.push('interceptor'), next.handle()) };
      const note = (payload) => void seen.push(payload);
      const { queue } = await start(
        { handlerDefaults: { retry: false } },
        DURING_BOOT['a factory']((queue) => queue.handle('early', note, { enhancers: true })),
        { provide: APP_GUARD, useValue: guard },
        { provide: APP_INTERCEPTOR, useValue: interceptor },
      );
      const [completed, deaths] = [listen(queue, 'completed'), listen(queue, 'dead')];
      await queue.handle('on', note, { enhancers: true });
      await queue.handle('off', note);
      for (const topic of ['early', 'on', 'off']) {
        await queue.schedule(topic, topic);
        await completed.next();
      }
      await queue.schedule('on', 'bad');
      await deaths.next();
      expect(seen.join(' ')).toBe('guard interceptor early guard interceptor on off guard');
    });

    it('turns health down while it is stuck, and no longer once it is closed', async () => {
      const { queue, admin, hold, fill, open } = await startPool(options, hourly(1), {});
      const { close } = await queue.handle('t', hold, { concurrency: 1, timeout: 20 });
      await fill(1, ['t']);
      await until(async () => (await admin.health()).status === 'down');
      expect((await admin.health()).reasons).toEqual([expect.stringMatching(/^Topic "t": Every/)]);
      open();
      await close();
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
    });

    describe('with telemetry', () => {
      afterEach(stopTelemetry);

      it('has spans, in a trace that is not that of its maker, and metrics', async () => {
        const { tracer, named } = startTracing();
        const scrape = await startMetrics();
        const { queue } = await startObserved(await options());
        await tracer.startActiveSpan('maker', () => queue.handle('t', idle));
        await queue.schedule('t', 1);
        const [[sent], [handled]] = [await named('send t'), await named('process t')];
        expect(handled.parentSpanContext).toBeUndefined();
        expect(handled.links).toMatchObject([{ context: { spanId: sent.spanContext().spanId } }]);
        expect((await scrape()).value('messaging_process_duration_count', '"t"')).toBe(1);
      });
    });
  });
}
