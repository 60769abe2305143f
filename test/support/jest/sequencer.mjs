import { relative } from 'node:path';
import Sequencer from '@jest/test-sequencer';

/** What a bare `npm test` leaves to `npm run verify`. The longest come first, and start first. */
const SLOW = [
  'test/package/',
  'test/outbox/faults/long-transaction.spec.ts',
  'test/chaos/chaos.spec.ts',
  'test/chaos/outbox/chaos.spec.ts',
  'test/released/',
  'test/example/process.spec.ts',
  'test/topologies/',
  'test/outbox/faults/',
  'test/faults/leases.spec.ts',
  'test/faults/writes.spec.ts',
  'test/faults/outages.spec.ts',
  'test/faults/server-states.spec.ts',
  'test/faults/slow-link.spec.ts',
  'test/faults/processes.spec.ts',
  'test/faults/notices.spec.ts',
  'test/faults/closing.spec.ts',

  'test/outbox/drivers/',
  'test/example/postgres-orders.spec.ts',
  'test/hosted/',
  'test/harness/endings.spec.ts',
  'test/docs/examples.spec.ts',
  'test/comments/examples.spec.ts',
  'test/integrations/dashboard/browser.spec.ts',
  'test/integrations/bull-board-browser.spec.ts',
  'test/integrations/dashboard/cost.spec.ts',
  'test/integrations/metrics-limits.spec.ts',
  'test/integrations/processes.spec.ts',
  'test/integrations/context.spec.ts',
  'test/types/',
];

/** Slow files that few changes can break, which `npm run verify` runs only with `--all`, as CI does. */
const SELDOM_BROKEN = [
  'test/package/git-url.spec.ts',
  'test/topologies/sentinel-conformance.spec.ts',
  'test/harness/endings.spec.ts',
];

/** By the value of DQ_TESTS: what is left out, and the command that runs it. */
const LEFT_OUT = {
  quick: [SLOW, 'npm run verify'],
  verify: [SELDOM_BROKEN, 'npm run verify -- --all'],
};

/** Files that mostly wait. Started early, they do so while the others compute. */
const WAITING = [
  'test/conformance/',
  'test/model/',
  'test/series/declared',
  'test/faults/',
  'test/redis/',
];

const placeIn = (list, { path }) =>
  list.findIndex((start) => relative('.', path).startsWith(start));

function rank(test) {
  const place = placeIn([...SLOW, ...WAITING], test);
  return place >= 0 ? place : SLOW.length + WAITING.length;
}

/** Chooses and orders the files. With a path, or with DQ_TESTS=all, none is left out. */
export default class QuickByDefault extends Sequencer {
  #choice;

  constructor(options) {
    super(options);
    const hasPath = options.globalConfig.testPathPatterns.isSet();
    this.#choice = hasPath ? 'all' : (process.env.DQ_TESTS ?? 'quick');
  }

  async sort(tests) {
    const sorted = (await super.sort(tests)).sort((a, b) => rank(a) - rank(b));
    if (this.#choice === 'all') return sorted;
    const [paths, command] = LEFT_OUT[this.#choice];
    const chosen = sorted.filter((test) => placeIn(paths, test) < 0);
    console.error(
      `Leaving out ${sorted.length - chosen.length} slow files, which \`${command}\` and ` +
        `\`npm test -- <path>\` run:\n${paths.map((path) => `  ${path}\n`).join('')}`,
    );
    return chosen;
  }
}
