import { duplicateScenarios, playDuplicates } from './duplicate-player.js';
import { GroupPlayer } from './group-player.js';
import { groupScenarios } from './group-steps.js';
import { permitScenarios, playPermits } from './permit-player.js';
import { QueuePlayer } from './queue-player.js';
import { scenarios } from './queue-steps.js';
import { search, STORES, TIMEOUT_MS } from './stores.js';
import { trackingScenarios } from './tracking-steps.js';
import { WaitPlayer } from './wait-player.js';

describe.each(STORES)('the %s store agrees with the model', (_name, open) => {
  let store;
  let runs = 0;
  beforeAll(async () => void (store = await open()));
  afterAll(() => store.close());

  it(
    'on random sequences of queue and admin calls',
    () =>
      search(scenarios, ({ rateLimit, steps }) =>
        new QueuePlayer(store, `topic${++runs}`, rateLimit).play(steps),
      ),
    TIMEOUT_MS,
  );

  it(
    'on random sequences with groups, priorities, limits and digests',
    () =>
      search(groupScenarios, ({ rateLimit, plainSteps, opening, steps }) =>
        new GroupPlayer(store, `topic${++runs}`, rateLimit).play([
          ...plainSteps,
          ...opening,
          ...steps,
        ]),
      ),
    TIMEOUT_MS,
  );

  it(
    'on random sequences with history, keepDead, notices, waiters and maxWait',
    () =>
      search(
        trackingScenarios,
        (steps) => new WaitPlayer(store, `topic${++runs}`).play(steps),
        1 / 2,
      ),
    TIMEOUT_MS,
  );

  it(
    "on random sequences of calls for a pool's permits",
    () =>
      search(permitScenarios, (scenario) => playPermits(store, `pool${++runs}`, scenario), 1 / 2),
    TIMEOUT_MS,
  );

  it(
    'on random sequences of duplicate checks',
    () => search(duplicateScenarios, (steps) => playDuplicates(store, `${++runs}`, steps)),
    TIMEOUT_MS,
  );
});
