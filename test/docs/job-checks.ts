import { DelayQueueService } from 'nestjs-delay-queue';
import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import { bootApp } from '../support/app.js';
import { nextTurn } from '../../libs/delay-queue/src/timers/real.js';
import { boot } from './boot-example.js';
import { loadExample } from './load-example.js';

export const JOB_CHECKS = {
  'reference/pools': {
    async Pools(source) {
      let [running, most, calls] = [0, 0, 0];
      const work = async () => {
        most = Math.max(most, ++running);
        for (let turns = 0; turns < 10; turns++) await nextTurn();
        [running, calls] = [running - 1, calls + 1];
      };
      const { AppModule } = await loadExample(source, { renderInvoice: work, reindex: work });
      const { app } = await bootApp({ imports: [AppModule] }, { override: withTestQueue });
      for (const topic of ['invoice.render', 'search.reindex']) {
        await app.get(DelayQueueService).scheduleMany(topic, Array(30).fill({ payload: 1 }));
      }
      await app.get(DelayQueueTester).advance(0);
      expect({ most, calls }).toEqual({ most: 10, calls: 60 });
    },
  },
  'reference/results': {
    async 'Results, waiting and progress'(source) {
      const { instance, tester, fake } = await boot(source, 'Exports');
      const seen = [];
      fake.mockImplementation(async () => seen.push(await instance.percentDone(id)));
      const id = await instance.start(7);
      const url = instance.url(id);
      await tester.advance(0);
      expect(await url).toBe(`/exports/${id}.zip`);
      expect(seen).toEqual([undefined, 10, 20, 30, 40, 50, 60, 70, 80, 90]);
      await expect(instance.url('unknown')).rejects.toThrow('There is no export.');
    },
  },
};
