// Faults that strike whichever worker is the relay, at a chosen point in its turn.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/waiting.mjs';
import { kill, lasting } from '../faults.mjs';

/** Other faults, and the boots that follow them, can keep every worker from relaying for a while. */
export const PATIENCE_MS = 100_000;

/**
 * What only the relay sends: its read and its delete to the database, and a packed list of rows' keys
 * to Redis. Each pattern also knows the form that 0.2.0 sends.
 */
const READ = ({ databaseProxy }) => databaseProxy.stallRequests(/AS payload|AS "behindSeq"/);
const DELETE = ({ databaseProxy }) =>
  databaseProxy.stallRequests(/\/\* relayed \*\/|DELETE FROM.*called_at/);
const STEP = ({ proxy }) => proxy.stallRequests(/\d\.\d{1,9}[ \xa0-\xbf]\d+\.\d/);

/** Resolves to nothing if another fault keeps the request from being sent. */
export const reached = (hit) => Promise.race([hit, sleep(3000, undefined, { ref: false })]);

export function cutOff({ databaseProxy }) {
  const refusal = databaseProxy.refuse();
  databaseProxy.cut();
  return refusal;
}

/** Whether another worker has relayed rows in a later term. */
const hasSuccessor = (relay, { workers }) => workers.some(({ epoch }) => epoch > relay.epoch);
const takeover = (relay, scenario) => until(() => hasSuccessor(relay, scenario), PATIENCE_MS);

/**
 * Lays a trap for every worker, and strikes the one that walks into it. It starts again if another
 * fault has that worker, if it is a relay of an earlier term, or if `strike` resolves to false.
 */
function atRelay(layTrap, strike) {
  async function attempt(scenario) {
    const traps = scenario.workers.map((worker) => ({ worker, ...layTrap(worker) }));
    const hits = traps.map(async (trap) => ({ ...trap, connection: await trap.hit }));
    const trap = await reached(Promise.race(hits));
    const isFit = (one) => one.isReady && !one.isTaken && !hasSuccessor(one, scenario);
    const worker = trap && isFit(trap.worker) ? trap.worker : undefined;
    for (const other of traps) if (other.worker !== worker) other.release();
    if (!worker) return false;
    worker.isTaken = true;
    try {
      return (await strike(worker, trap, scenario)) !== false;
    } finally {
      trap.release();
      worker.isTaken = false;
    }
  }
  return ['relay', (_, scenario) => until(() => attempt(scenario), PATIENCE_MS)];
}

/** The request never arrives. Meanwhile the messages that it has relayed run and are acked. */
async function killAtRequest(relay, { connection }) {
  await sleep(300);
  await kill(relay);
  connection.cut();
}

/** It wakes with a batch in hand, which its successor has relayed and deleted. */
const freezeWithBatch = ({ endsConnection }) =>
  atRelay(READ, async (relay, { connection, release }, scenario) => {
    await sleep(100);
    const hold = relay.databaseProxy.holdReplies((one) => one === connection);
    release();
    await sleep(100);
    const hasBatch = connection.replies.some(({ chunk }) => chunk.includes('schedule'));
    if (hasBatch) relay.child.kill('SIGSTOP');
    hold.release();
    if (!hasBatch) return false;
    if (endsConnection) connection.server.end();
    try {
      await takeover(relay, scenario);
      await sleep(500);
    } finally {
      // Or the database would tell it that its term is over, before Redis has had to.
      const stall = relay.databaseProxy.stallRequests();
      relay.child.kill('SIGCONT');
      await lasting(700, stall);
    }
  });

export const RELAY_FAULTS = {
  'relay killed before it sends': atRelay(STEP, killAtRequest),
  'relay killed before it deletes': atRelay(DELETE, killAtRequest),
  "relay's replies from Redis lost": atRelay(STEP, ({ proxy }, trap, { random }) => {
    const loss = proxy.dropReplies((one) => one === trap.connection);
    trap.release();
    return lasting(random.between(200, 1000), loss);
  }),
  'relay cut off from the database': atRelay(DELETE, (relay, _, scenario) =>
    takeover(relay, scenario).finally(cutOff(relay).release),
  ),
  'relay frozen past its term': freezeWithBatch({ endsConnection: false }),
  'relay frozen, its connection ended': freezeWithBatch({ endsConnection: true }),
};
