import { setTimeout as sleep } from 'node:timers/promises';
import { COMMIT } from '../../support/statements.mjs';
import { until } from '../../support/waiting.mjs';
import { FAULTS, lasting } from '../faults.mjs';
import { cutOff, PATIENCE_MS, reached, RELAY_FAULTS } from './relay-faults.mjs';

const SHARED = [
  ...['consumer killed', 'consumer frozen', 'producer killed'],
  ...['replies lost', 'connections silently dead', 'app clock five minutes wrong'],
  ...['Redis killed and restarted', 'Redis BUSY', 'Redis READONLY', 'Redis out of memory'],
  'SCRIPT FLUSH',
];

const restart = (how) => [
  'database',
  async (database, { random }) => {
    await database[how]();
    await sleep(random.between(0, 500));
    await database.start();
  },
];

/** Resolves to whether it struck an order's, since credits may have taken the whole pool. */
async function strikeCommits(databaseProxy, inject) {
  const withOrder = new Set();
  let hasStruckOrder = false;
  const fault = inject((connection, request) => {
    if (request.includes('BEGIN')) withOrder.delete(connection);
    if (request.includes('INSERT INTO orders')) withOrder.add(connection);
    const isCommit = COMMIT.test(request);
    hasStruckOrder ||= isCommit && withOrder.has(connection);
    return isCommit;
  });
  await reached(fault.hit);
  await sleep(200);
  databaseProxy.cut((connection) => connection.faults.size > 0);
  fault.release();
  return hasStruckOrder;
}

/** As the queue's `FAULTS`. */
export const OUTBOX_FAULTS = {
  ...Object.fromEntries(SHARED.map((kind) => [kind, FAULTS[kind]])),
  'producer frozen': ['producer', FAULTS['consumer frozen'][1]],
  'database killed and restarted': restart('kill'),
  'database shut down and restarted': restart('shutDown'),
  'database frozen': [
    'database',
    async (database, { random }) => {
      database.freeze();
      await sleep(random.between(500, 3000));
      database.thaw();
    },
  ],
  'producer cut off from the database': [
    'producer',
    (producer, { random }) => lasting(random.between(200, 2000), cutOff(producer)),
  ],
  // Some of these commit, and the rest never arrive.
  'COMMITs unanswered': [
    'producer',
    async ({ databaseProxy }) => {
      for (const inject of [databaseProxy.dropReplies, databaseProxy.stallRequests])
        await until(() => strikeCommits(databaseProxy, inject), PATIENCE_MS);
    },
  ],
  ...RELAY_FAULTS,
};
