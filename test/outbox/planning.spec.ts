import { sortOut } from '../../libs/delay-queue/src/integrations/outbox/relay/planning.js';

const due = { kind: 'at', ms: 0 };
const WRITES = {
  schedule: { kind: 'schedule', due, keep: false },
  keep: { kind: 'schedule', due, keep: true },
  reschedule: { kind: 'reschedule', due },
  cancel: { kind: 'cancel' },
};

/** Writes on one id. Those with a `!` look due: a fixed time may be due and not look it, by the app's clock. */
function sent(story) {
  const rows = story.split(' ').map((name, at) => ({
    ...{ name, id: 'a', seq: at + 1, behindSeq: 0, refusal: null },
    write: WRITES[name.replace('!', '')],
  }));
  const { ready, discarded } = sortOut(rows, ({ name }) => name.endsWith('!'));
  expect(ready.length + discarded.length).toBe(rows.length);
  return ready.map(({ name }) => name).join(' ');
}

it.each([
  ['schedule reschedule cancel', 'schedule reschedule cancel'],
  ['schedule schedule! cancel', 'schedule cancel'],
  // Or it would move the message that the discarded row replaced.
  ['schedule schedule! reschedule cancel', 'schedule cancel'],
  ['schedule! reschedule reschedule cancel', 'cancel'],
  // Or it would store a message where the discarded row's would have been kept.
  ['schedule! keep cancel', 'cancel'],
  ['schedule! schedule reschedule cancel', 'schedule reschedule cancel'],
  ['schedule! cancel keep reschedule', 'cancel keep reschedule'],
  ['schedule! cancel cancel', 'cancel cancel'],
])('of "%s", a cancel leaves "%s"', (story, left) => expect(sent(story)).toBe(left));
