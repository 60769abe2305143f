import { NonRetryableError } from 'nestjs-delay-queue';
import { freeze } from '../../../support/scripted.js';
import { sleep } from '../../../support/waiting.js';
import { listen } from '../support.js';
import { CONSUMERS, idsOf, SLACK_MS, startBatches, startSteps } from './support.js';

const hourly = (max) => ({ max, per: '1h' });

export function perGroupSuite(options) {
  describe.each(CONSUMERS)('for %s,', (consumer) => {
    const start = (perGroup, handlerDefaults?) =>
      startSteps(options, { consumer, settings: { perGroup }, handlerDefaults });

    describe('`perGroup.concurrency`', () => {
      it('caps each group, and an ending frees a place in its own group only', async () => {
        const { add, started, end } = await start({ concurrency: 2 });
        await add('a1 a2 a3 a4 b1 b2 b3 _1 _2 _3');
        expect(await started()).toBe('a1 b1 _1 a2 b2 _2');
        await end('a2');
        expect(await started()).toBe('a3');
        await end('_1');
        await add('a5', { priority: 1 });
        expect(await started()).toBe('_3');
      });

      it('is a global limit on a topic with no groups', async () => {
        const { add, started } = await start({ concurrency: 2 });
        await add('_1 _2 _3');
        expect(await started()).toBe('_1 _2');
      });

      it('is freed by a retry, a snooze and a death, and wakes a waiting consumer', async () => {
        const { add, next, started, end, snooze } = await start({ concurrency: 1 });
        await add('a1 a2 a3 a4 a5 a6');
        expect(await started()).toBe('a1');
        for (const [id, free] of [
          ['a2', () => end('a1', new Error('again'))],
          ['a3', () => snooze('a2', '1h')],
          ['a4', () => end('a3', new NonRetryableError('never'))],
          ['a5', () => end('a4')],
        ]) {
          const waiting = next();
          await free();
          expect((await waiting).id).toBe(id);
          expect(await started()).toBe('');
        }
      });

      it('is freed by a lost lease', async () => {
        const { add, next } = await start({ concurrency: 1 }, { lease: 200 });
        await add('a1');
        await next();
        await add('a2', { priority: 1 });
        freeze(220);
        expect((await next()).id).toBe('a2');
      });

      it('counts a cancelled attempt until it ends', async () => {
        const { queue, add, started, end } = await start({ concurrency: 1 });
        await add('a1 a2');
        expect(await started()).toBe('a1');
        expect(await queue.cancel('t', 'a1')).toBe('running');
        expect(await started()).toBe('');
        await end('a1');
        expect(await started()).toBe('a2');
      });

      it('counts an attempt against the group in which it was claimed', async () => {
        const { add, started, end } = await start({ concurrency: 1 });
        await add('a1 a2');
        expect(await started()).toBe('a1');
        await add('a1', { group: 'b' });
        await add('b1');
        expect(await started()).toBe('b1');
        await end('a1');
        expect(await started()).toBe('a2');
        await end('b1');
        expect(await started()).toBe('a1');
      });
    });

    describe('`perGroup.rateLimit`', () => {
      it("counts each group's starts, retries included, and leaves the rest pending", async () => {
        const { queue, add, started, end } = await start({ rateLimit: hourly(2) }, { retry: [0] });
        await add('a1 b1 b2 b3 _1 _2 _3');
        expect(await started()).toBe('a1 b1 _1 b2 _2');
        await end('b1');
        await end('a1', new Error('again'));
        expect(await started()).toBe('a1');
        await add('a2');
        expect(await started()).toBe('');
        expect(await queue.get('t', 'b3')).toMatchObject({ state: 'pending', attempt: 0 });
      });

      it('remembers a group that has been empty meanwhile', async () => {
        const { add, started, end } = await start({ rateLimit: hourly(1) });
        await add('a1');
        await end(await started());
        expect(await started()).toBe('');
        await add('a2 b1');
        expect(await started()).toBe('b1');
      });

      it('starts a backlog in order, `max` to a window', async () => {
        const { add, next } = await start({ rateLimit: { max: 2, per: 50 } });
        const fromMs = performance.now();
        await add('a0 a1 a2 a3 a4');
        for (let n = 0; n < 5; n++) {
          expect((await next()).id).toBe(`a${n}`);
          expect(performance.now() - fromMs + SLACK_MS).toBeGreaterThan(Math.floor(n / 2) * 50);
        }
      });

      it('applies together with `concurrency`', async () => {
        const { add, started, end } = await start({ concurrency: 1, rateLimit: hourly(2) });
        await add('a1 a2 a3');
        for (const id of ['a1', 'a2']) {
          expect(await started()).toBe(id);
          await end(id);
        }
        expect(await started()).toBe('');
      });
    });
  });

  describe('`perGroup`', () => {
    it('slides its window, so there is no burst where a fixed one would end', async () => {
      const settings = { perGroup: { rateLimit: { max: 2, per: 100 } } };
      const { add, next } = await startSteps(options, { consumer: 'a handler', settings });
      await add('a1');
      await next();
      await sleep(60);
      const secondMs = performance.now();
      await add('a2 a3 a4');
      expect(idsOf([await next(), await next(), await next()])).toEqual(['a2', 'a3', 'a4']);
      expect(performance.now() - secondMs + SLACK_MS).toBeGreaterThanOrEqual(100);
    });

    it("applies together with the topic's rate limit, whose starts go by turns", async () => {
      const settings = { rateLimit: hourly(3), perGroup: { rateLimit: hourly(1) } };
      const { add, next, queue } = await startSteps(options, { consumer: 'a handler', settings });
      await add('a1 a2 a3 b1 b2 c1 d1');
      expect(idsOf([await next(), await next(), await next()])).toEqual(['a1', 'b1', 'c1']);
      // The topic's limit does not bind `take`, and a group's does.
      const taken = await queue.take('t', { wait: 0 });
      await taken.ack();
      expect([taken.id, await queue.take('t', { wait: 0 })]).toEqual(['d1', undefined]);
    });

    it('puts a group that is freed at the back of the line', async () => {
      const settings = { perGroup: { concurrency: 1 } };
      const { add, started, end } = await startSteps(options, { settings });
      await add('a1 a2');
      expect(await started()).toBe('a1');
      await add('b1');
      await end('a1');
      await add('c1');
      expect(await started()).toBe('b1 a2 c1');
    });

    it('counts each message of a batch against `concurrency`', async () => {
      const { add, batches, onlyRunning } = await startBatches(options, {
        perGroup: { concurrency: 2 },
      });
      await add('a1 a2 a3 b1');
      const first = await batches.next();
      expect([first.ids, await onlyRunning()]).toEqual(['a1 b1 a2', 'a1 a2 b1']);
      first.end();
      expect((await batches.next()).ids).toBe('a3');
    });

    it('counts each message of a batch against `rateLimit`', async () => {
      const { queue, add, batches, onlyRunning } = await startBatches(options, {
        perGroup: { rateLimit: hourly(2) },
      });
      const completed = listen(queue, 'completed');
      await add('a1 a2 a3 b1');
      const first = await batches.next();
      first.end();
      await Promise.all(first.messages.map(() => completed.next()));
      expect([first.ids, await onlyRunning()]).toEqual(['a1 b1 a2', '']);
    });
  });
}
