import { trueNow } from '../history.mjs';
import { DATABASES } from './databases.mjs';

/** Runs transactions, recording each before its end is sent and again once that is answered. */
export function recordedTransactions(outbox, database, record) {
  const { openPool, isOutage, appendToOrder } = DATABASES[database.kind];
  const pool = openPool(database.url);
  let count = 0;

  /** `n` rises with each write on an id, and in a payload says which write it came from. */
  function send(tx, topic, ids, { op, n, at, delayMs, isFixed, priority }) {
    const when = isFixed ? { at: new Date(at + delayMs) } : { delay: delayMs };
    const [id] = ids;
    if (op === 'cancel') return outbox.cancel(tx, topic, id);
    if (op === 'reschedule') return outbox.reschedule(tx, topic, id, when);
    if (ids.length === 1) return outbox.schedule(tx, topic, { n }, { id, priority, ...when });
    const items = ids.map((id) => ({ payload: { n }, id, priority, ...when }));
    return outbox.scheduleMany(tx, topic, items);
  }

  /** `work` ends the transaction. Resolves to whether that was answered. */
  async function begin(work, isExpected = isOutage) {
    let handle;
    try {
      handle = await pool.connect();
      await handle.rows('BEGIN');
      await work(handle);
      handle.release();
      return true;
    } catch (error) {
      // After a restart of the server, a write needs the outbox's own connection too. Any other error
      // is a bug, and ends the process.
      if (!isExpected(error) && error.code !== 'DATABASE_UNAVAILABLE') throw error;
      handle?.destroy();
      return false;
    }
  }

  /** Makes each of `writes` on each of `ids`. Resolves to whether it is known to have committed. */
  async function transact({ topic, ids, writes, end, hold }) {
    const numbers = writes.map(({ n }) => `${n} `).join('');
    const orders = ids.map((id) => `('${id}', '${numbers}')`);
    const isAnswered = await begin(async ({ tx, rows }) => {
      await rows(`INSERT INTO orders VALUES ${orders.join()} ${appendToOrder}`);
      for (const write of writes) {
        write.at = trueNow();
        await send(tx, topic, ids, write);
        write.writtenAt = trueNow();
      }
      await hold?.();
      const number = count++;
      await record({ is: 'transaction', number, topic, ids, writes, end });
      await rows(end);
      void record({ is: 'ended', number });
    });
    return isAnswered && end === 'COMMIT';
  }

  /** InnoDB may fail a check that waited for one which rolled back. The sender then tries again. */
  const isWorthARetry = (error) => isOutage(error) || error.code === 'ER_LOCK_DEADLOCK';

  /** Credits an event unless it is a repeat. Resolves as `transact` does. */
  async function credit({ id, end, hold }) {
    const isAnswered = await begin(async ({ tx, rows }) => {
      const isRepeat = await outbox.isDuplicate(tx, id, { ttl: '1d' });
      if (!isRepeat) await rows(`INSERT INTO credits VALUES ('${id}')`);
      await hold?.();
      await record({ is: 'delivery', id, isRepeat, end });
      await rows(end);
    }, isWorthARetry);
    return isAnswered && end === 'COMMIT';
  }

  return { transact, credit, close: pool.close };
}
