import { LATER, TOPIC } from '../../support/scripted.js';

export const MEMORY = { store: 'memory' };

/** Shows that a row of the app reaches its queue. `before` runs first in the transaction. */
export async function expectToRelay(database, { outbox, queue }, before?) {
  const { id } = await database.commit(async (tx) => {
    await before?.(tx);
    return outbox.schedule(tx, TOPIC, 'x', LATER);
  });
  await outbox.flush();
  expect(await queue.get(TOPIC, id)).toMatchObject({ payload: 'x' });
}
