import { setTimeout as sleep } from 'node:timers/promises';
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
  'postgres',
  async (postgres, { random }) => {
    await postgres[how]();
    await sleep(random.between(0, 500));
    await postgres.start();
  },
];

/** As the queue's `FAULTS`. */
export const OUTBOX_FAULTS = {
  ...Object.fromEntries(SHARED.map((kind) => [kind, FAULTS[kind]])),
  'producer frozen': ['producer', FAULTS['consumer frozen'][1]],
  'PostgreSQL killed and restarted': restart('kill'),
  'PostgreSQL shut down and restarted': restart('shutDown'),
  'PostgreSQL frozen': [
    'postgres',
    async (postgres, { random }) => {
      postgres.freeze();
      await sleep(random.between(500, 3000));
      postgres.thaw();
    },
  ],
  'producer cut off from PostgreSQL': [
    'producer',
    (producer, { random }) => lasting(random.between(200, 2000), cutOff(producer)),
  ],
  // Some of these commit, and the rest never arrive.
  'COMMITs unanswered': [
    'producer',
    async ({ postgresProxy }) => {
      for (const inject of [postgresProxy.dropReplies, postgresProxy.stallRequests]) {
        const fault = inject('COMMIT');
        await until(() => reached(fault.hit), PATIENCE_MS);
        await sleep(200);
        postgresProxy.cut((connection) => connection.faults.size > 0);
        fault.release();
      }
    },
  ],
  ...RELAY_FAULTS,
};
