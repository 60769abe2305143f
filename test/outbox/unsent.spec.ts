import { scripted, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { onEachDatabase } from './support/databases.js';

const FAR = new Date(Date.UTC(2100, 0, 1));

const cancelGroup = (outbox, tx) => outbox.cancelAll(tx, TOPIC, { group: 'g' });

const redis = useRedis();

// The relay never stores a message that a later row cancels.
onEachDatabase((database) => {
  describe.each([
    ['redis', redis.options],
    ['memory', () => ({ store: 'memory' })],
  ])('a message that is cancelled before it has reached the %s store', (_, options) => {
    it.each([
      ['cancel', (outbox, tx) => outbox.cancel(tx, TOPIC, 'a'), 'replace'],
      ['cancelAll', cancelGroup, 'replace'],
      ['cancelAll, after a keep,', cancelGroup, 'keep'],
    ])('by %s ends as cancelled, and not as its id did before', async (_, cancel, ifExists) => {
      const { provider } = scripted({ history: { for: '1h', payload: true } });
      const { outbox, queue } = await database.startApp(options(), [provider]);
      await queue.schedule(TOPIC, 1, { id: 'a', delay: '1h' });
      await queue.cancel(TOPIC, 'a');
      await database.commit(async (tx) => {
        await outbox.schedule(tx, TOPIC, 2, { id: 'a', group: 'g', at: FAR, ifExists });
        await cancel(outbox, tx);
      });
      expect(await queue.wait(TOPIC, 'a')).toEqual({
        outcome: 'cancelled',
        dueAt: FAR,
        endedAt: expect.any(Date),
        attempt: 0,
        group: 'g',
        payload: 2,
      });
    });
  });
});
