import pg from 'pg';
import { trueNow } from '../history.mjs';
import { ORDERS } from './plan.mjs';

const CONNECTIONS = 16;
/** SQLSTATEs of a connection or a server that is going or gone. */
const OUTAGE = /^(08|57P)/;

/** Any other error is a bug, and ends the process. */
function expectOutage(error) {
  const isOutage =
    error instanceof pg.DatabaseError
      ? OUTAGE.test(error.code)
      : error.syscall || /connection|not queryable/i.test(error.message);
  if (!isOutage) throw error;
}

/** Runs transactions, recording each before its end is sent and again once that is answered. */
export function recordedTransactions(outbox, postgres, record) {
  const pool = new pg.Pool({ connectionString: postgres, max: CONNECTIONS });
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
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

  /** Makes each of `writes` on each of `ids`. Resolves to whether it is known to have committed. */
  async function transact({ topic, ids, writes, end, hold }) {
    let tx;
    try {
      tx = await pool.connect();
      await tx.query('BEGIN');
      await tx.query(ORDERS.write, [ids, writes.map(({ n }) => n)]);
      for (const write of writes) {
        write.at = trueNow();
        await send(tx, topic, ids, write);
        write.writtenAt = trueNow();
      }
      await hold?.();
      const number = count++;
      await record({ is: 'transaction', number, topic, ids, writes, end });
      await tx.query(end);
      void record({ is: 'ended', number });
      tx.release();
      return end === 'COMMIT';
    } catch (error) {
      expectOutage(error);
      tx?.release(true);
      return false;
    }
  }

  return { transact, close: () => pool.end() };
}
