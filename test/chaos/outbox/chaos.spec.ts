import { runChaos } from '../run-chaos.js';
import { OUTBOX_FAULTS } from './faults.mjs';

const KINDS = Object.keys(OUTBOX_FAULTS);
const TIMEOUT_MS = 300_000;

it.concurrent.each(['postgres', 'mysql'])(
  'on %s, fires or cancels each committed timer and no other, and credits each event once, through one fault of each kind',
  async (database) => {
    const goals = `--outbox --seed 1 --minutes 0.1 --transactions 1000 --faults ${KINDS.length}`;
    const { violations, figures } = await runChaos(
      `${goals} --database ${database}`,
      TIMEOUT_MS - 5000,
    );

    expect(violations).toEqual([]);
    expect(figures.committed).toBeGreaterThanOrEqual(1000);
    expect(figures.fired + figures.removed + figures.waiting + figures.dead).toBe(figures.timers);
    expect(figures.creditedOnce).toBe(figures.events);
    expect(Object.keys(figures.faults).sort()).toEqual([...KINDS].sort());
    // Each check had something to look at, and the faults struck where it matters.
    const proofs = ['fired', 'waiting', 'timersRolledBack', 'cancelsInTime', 'movesInTime'];
    const strikes = ['unknown', 'relayedLate', 'unaware', 'repeats', 'creditsUndone'];
    expect([...proofs, ...strikes].filter((name) => !(figures[name] > 0))).toEqual([]);
    expect(figures.terms).toBeGreaterThan(3);
  },
  TIMEOUT_MS,
);
