import { FAULTS } from './faults.mjs';
import { runChaos } from './run-chaos.js';

const KINDS = Object.keys(FAULTS);
const TIMEOUT_MS = 240_000;

it(
  'keeps every guarantee through one fault of each kind',
  async () => {
    const goals = `--seed 1 --minutes 0.2 --messages 5000 --faults ${KINDS.length}`;
    const { violations, figures } = await runChaos(goals, TIMEOUT_MS - 5000);

    expect(violations).toEqual([]);
    expect(figures.confirmed).toBeGreaterThanOrEqual(5000);
    expect(figures.delivered + figures.dead + figures.removed).toBe(figures.confirmed);
    expect(Object.keys(figures.faults).sort()).toEqual(
      [...KINDS, 'declarer stalled', 'wake-up lost'].sort(),
    );
    // The faults struck where it matters.
    expect(figures.redelivered).toBeGreaterThan(0);
    expect(figures.unknown).toBeGreaterThan(0);
    // Groups met each of their limits, and lost leases.
    expect(figures.groupsFilled).toBeGreaterThan(0);
    expect(figures.windowsFilled).toBeGreaterThan(0);
    expect(figures.holds).toBeGreaterThan(0);
    expect(figures.orderedPairs).toBeGreaterThan(0);
    expect(figures.moved).toBeGreaterThan(0);
    expect(figures.groupLeasesLost).toBeGreaterThan(0);
    // Messages died in each way, and notices outlived their dead letters.
    expect(figures.deathsByLeases).toBeGreaterThan(0);
    expect(figures.deaths).toBeGreaterThan(figures.deathsByLeases);
    expect(figures.noticesOutliving).toBeGreaterThan(0);
    expect(figures.noticesFailed).toBeGreaterThan(0);
    // Declarations had to hold beside replicas with other options, also through a stall.
    expect(figures.stalledLooks).toBeGreaterThan(0);
    expect(figures.endings).toBeGreaterThan(0);
    // The pool met both of its limits, and waits met each kind of ending.
    expect(figures.poolWindowsFilled).toBeGreaterThan(0);
    expect(figures.poolsFilled).toBeGreaterThan(0);
    for (const kind of ['Large', 'Retried', 'Dead', 'Cancelled', 'OnReusedIds', 'TimedOut']) {
      expect(figures[`waits${kind}`]).toBeGreaterThan(0);
    }
    // And there were times when nothing was allowed to go wrong.
    expect(figures.undisturbedCalls).toBeGreaterThan(0);
    expect(figures.undisturbedBlocks).toBeGreaterThan(0);
  },
  TIMEOUT_MS,
);
