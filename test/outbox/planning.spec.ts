import {
  intoSteps,
  Outlook,
} from '../../libs/delay-queue/src/integrations/outbox/relay/planning.js';
import { MAX_DURATION_MS as NEVER } from '../../libs/delay-queue/src/values/duration.js';

const at = (ms) => ({ kind: 'at', ms });
const inGroup = (group) => ({ kind: 'schedule', due: at(1), placement: { group, priority: 0 } });
const WRITES = {
  schedule: inGroup('g'),
  keep: { ...inGroup('h'), keep: true },
  keepInGroup: { ...inGroup('g'), keep: true },
  postpone: { kind: 'reschedule', due: at(9) },
  advance: { kind: 'reschedule', due: at(0) },
  regroup: inGroup('h'),
  repeat: { kind: 'repeat' },
  repeatInGroup: { kind: 'repeat', placement: { group: 'g', priority: 0 } },
  cancel: { kind: 'cancel' },
  cancelGroup: { kind: 'cancelAll', selection: { idPrefix: '', group: 'g' } },
  cancelOthers: { kind: 'cancelAll', selection: { idPrefix: 'x' } },
};

/** A story names writes, each with its id after a colon if that is not `a`. */
const rowsOf = (story) =>
  story.split(' ').map((word, place) => {
    const [name, id = 'a'] = word.split(':');
    return { word, id, seq: place + 1, bytes: 0, write: { ...WRITES[name], id, body: {} } };
  });

it.each([
  ['schedule postpone cancel', 'cancel cancel cancel'],
  ['schedule cancel schedule', 'cancel cancel schedule@1'],
  ['schedule cancel:b', 'schedule@1 cancel'],
  ['repeat cancel', 'cancel cancel'],
  ['schedule postpone', 'schedule@9 reschedule@9'],
  ['schedule advance', 'schedule@1 reschedule@0'],
  ['schedule postpone advance', 'schedule@9 reschedule@9 reschedule@0'],
  ['postpone schedule advance', 'reschedule@9 schedule@1 reschedule@0'],
  ['schedule cancelGroup', 'cancel cancelAll'],
  ['schedule cancelOthers', 'schedule@1 cancelAll'],
  // As a cancel, the first would let the second store a message in a group that nothing cancels.
  ['schedule keep cancelGroup', `schedule@${NEVER} schedule@1 cancelAll`],
  ['schedule regroup cancelGroup', `schedule@${NEVER} schedule@1 cancelAll`],
  ['regroup schedule cancelGroup', 'schedule@1 cancel cancelAll'],
  // A series keeps its time in another group.
  ['repeatInGroup repeat cancelGroup', 'repeat repeat cancelAll'],
  ['repeatInGroup cancelGroup', 'cancel cancelAll'],
  // As a plain cancel, it would remove a message of another group.
  ['keepInGroup cancelGroup', 'cancelUnlessLive cancelAll'],
])('"%s" is sent as "%s"', (story, sent) => {
  const rows = rowsOf(story);
  const revised = rows.map(new Outlook(rows, (_, due) => due.ms).revise);
  const shown = revised.map(
    ({ write }) =>
      write.kind + (write.sparesLive ? 'UnlessLive' : '') + (write.due ? `@${write.due.ms}` : ''),
  );
  expect(shown.join(' ')).toBe(sent);
});

it.each([
  ['schedule cancel:b schedule:c', 'schedule schedule:c | cancel:b'],
  ['schedule cancel schedule', 'schedule | cancel | schedule'],
  ['schedule cancelOthers schedule:b', 'schedule | cancelOthers | schedule:b'],
  ['repeat repeat:b', 'repeat | repeat:b'],
])('"%s" goes in the steps "%s"', (story, steps) => {
  const words = intoSteps(rowsOf(story)).map((rows) => rows.map(({ word }) => word).join(' '));
  expect(words.join(' | ')).toBe(steps);
});
