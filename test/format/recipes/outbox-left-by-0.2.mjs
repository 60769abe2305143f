import pg from 'pg';
import { until } from '../../support/waiting.mjs';
import { FAR } from '../times.mjs';
import { CONTEXT } from './support.mjs';

const at = (seconds) => ({ at: Number(new Date(FAR)) + seconds * 1000 });

/** The relay stops with a refused id, and with a later row that it has applied and not deleted. */
async function leaveMidway({ startWithOutbox, client }, postgres, tx, commit) {
  const { outbox, shows, close } = await startWithOutbox({}, { postgres });
  const stored = ['applied', 'moved', 'cancelled'].map((id) => ({ id, payload: id, ...at(0) }));
  await commit(() => outbox.scheduleMany(tx, 't', stored));
  await outbox.flush();

  await client.config('SET', 'maxmemory', 1);
  await commit(async () => {
    await outbox.schedule(tx, 't', 'refused', { id: 'refused', ...at(0) });
    await outbox.reschedule(tx, 't', 'refused', at(3));
  });
  const refused = 'SELECT FROM delay_queue_outbox WHERE refusal IS NOT NULL';
  await until(async () => (await tx.query(refused)).rowCount === 2);

  await tx.query(`
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no deletes''; END';
    CREATE TRIGGER refuse BEFORE DELETE ON delay_queue_outbox EXECUTE FUNCTION refuse()`);
  await commit(() => outbox.reschedule(tx, 't', 'applied', at(1)));
  await shows('t', 'applied', ({ dueAt }) => Number(dueAt) === at(1).at);
  await close();
  await tx.query('DROP FUNCTION refuse CASCADE');
  await client.config('SET', 'maxmemory', 0);
}

async function leaveUnread({ startWithOutbox }, postgres, tx, commit) {
  const writing = { postgres, relay: false };
  const { outbox, queue } = await startWithOutbox({ context: CONTEXT }, writing);
  const other = await startWithOutbox({ prefix: 'other' }, writing);
  // A second application of its row would move it back.
  await queue.reschedule('t', 'applied', at(2));
  await commit(async () => {
    await outbox.reschedule(tx, 't', 'moved', at(4));
    await outbox.cancel(tx, 't', 'cancelled');
    await outbox.schedule(tx, 't', new Map([[1n, Buffer.of(0, 255)]]), { id: '订\\\0', ...at(5) });
    await outbox.schedule(tx, 't', 'not kept', { id: 'moved', ifExists: 'keep' });
    await outbox.schedule(tx, 'delayed', 'x', { id: 'a', delay: '1h' });
    const items = [1, 2, 3].map((payload) => ({ payload, id: 9 - payload, group: 'g' }));
    await outbox.scheduleMany(tx, 'due', items);
    await other.outbox.schedule(tx, 't', 'theirs', { id: 'theirs', ...at(0) });
  });
}

export async function outboxLeftBySecond(build, postgres) {
  const tx = new pg.Client(postgres);
  await tx.connect();
  const commit = async (work) => {
    await tx.query('BEGIN');
    await work();
    await tx.query('COMMIT');
  };
  await leaveMidway(build, postgres, tx, commit);
  await leaveUnread(build, postgres, tx, commit);
  await tx.end();
}
