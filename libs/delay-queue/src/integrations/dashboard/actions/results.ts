import { amount } from '../shared/format.js';

/** An address carries only a result's name and count, so no link can put its own words on a page. */
const RESULTS = {
  madeDue: () => '1 message is due now.',
  moved: () => 'Moved 1 message.',
  cancelled: () => 'Cancelled 1 message. It will not start.',
  seriesEnded: () => 'Ended 1 series. No further occurrence will start.',
  seriesAborted: () =>
    'Ended 1 series. No further occurrence will start. One that had started may still complete.',
  aborted: () => 'Cancelled 1 message, whose attempt had started. That may still complete.',
  retried: (count: number) => `Retried ${amount(count, 'dead letter')}.`,
  deleted: (count: number) => `Deleted ${amount(count, 'dead letter')}.`,
  paused: () => 'Paused 1 topic.',
  resumed: () => 'Resumed 1 topic.',
  removed: () => 'Removed 1 topic.',
  held: () => 'Held 1 group.',
  released: () => 'Released 1 group.',
  overtaken: () => 'Nothing was done: this has changed since it was shown.',
};

export type Result = { done: keyof typeof RESULTS; count?: number };

export const OVERTAKEN: Result = { done: 'overtaken' };

export function resultText(done = '', count = '1'): string | undefined {
  if (!Object.hasOwn(RESULTS, done) || !/^\d{1,12}$/.test(count)) return undefined;
  return RESULTS[done as Result['done']](Number(count));
}
