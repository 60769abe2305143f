import type { IdDetails, TopicDetails } from '../../../index.js';
import { clockTime, fromNow, ruleText } from '../format.js';
import type { Action } from './action.js';
import { askForTime, pickedTime } from './picked-time.js';
import { OVERTAKEN } from './results.js';
import { whyNothingStarts } from './topic-actions.js';

export interface MessageSubject extends IdDetails {
  readonly topicDetails: TopicDetails;
  readonly isInHeldGroup: boolean;
}

export const whyItWaits = ({ topicDetails, isInHeldGroup }: MessageSubject) =>
  whyNothingStarts(topicDetails) ||
  (isInHeldGroup && 'Its group is held, so it does not start until that is released.');

const isPending = ({ message }: MessageSubject) => message?.state === 'pending';

const basis = ({ message, running }: MessageSubject) => [message?.state, message?.repeat, !running];

function caveatsOfMoving({ message, running }: MessageSubject) {
  return [
    message!.repeat &&
      `It is a series, ${ruleText(message!.repeat)}. Only its next occurrence moves, and the series then goes on by its rule.`,
    running && 'It starts no sooner than the attempt that is running has ended.',
  ];
}

const runNow: Action<MessageSubject> = {
  label: 'Run now',
  // One that is due already would only lose its place in the line.
  isOffered: (subject) => isPending(subject) && subject.message!.dueAt > subject.readAt,
  basis,
  explain: (subject, { zone }) => [
    `This message becomes due now, and not at ${clockTime(subject.message!.dueAt, zone)}.`,
    ...caveatsOfMoving(subject),
    whyItWaits(subject),
  ],
  async run({ topic, id }, { queue }) {
    const result = await queue.reschedule(topic, id, { delay: 0 });
    return result === 'rescheduled' ? { done: 'madeDue' } : OVERTAKEN;
  },
};

const move: Action<MessageSubject> = {
  label: 'Move',
  isOffered: isPending,
  basis,
  ask: ({ message }, visit) => askForTime(message!.dueAt, visit),
  explain(subject, { address }) {
    const { at, zone } = pickedTime(address);
    return [
      `This message moves from ${clockTime(subject.message!.dueAt, zone)} to ${clockTime(at, zone)}, which is ${fromNow(at, subject.readAt)}.`,
      at <= subject.readAt && 'That time has passed, so it is due at once.',
      ...caveatsOfMoving(subject),
    ];
  },
  async run({ topic, id }, { queue, address }) {
    const result = await queue.reschedule(topic, id, { at: pickedTime(address).at });
    return result === 'rescheduled' ? { done: 'moved' } : OVERTAKEN;
  },
};

const cancel: Action<MessageSubject> = {
  label: 'Cancel',
  isDestructive: true,
  isOffered: ({ message }) => !!message && message.state !== 'dead',
  basis,
  explain: ({ message, running }, { zone }) => [
    message!.repeat &&
      `This ends the whole series, ${ruleText(message!.repeat)}: no further occurrence will start. If a handler declares it, it comes back when that app next boots.`,
    !message!.repeat &&
      message!.state === 'pending' &&
      `1 message, due at ${clockTime(message!.dueAt, zone)}, is removed with its payload, and will not run.`,
    running &&
      'The attempt that is running is told to stop and is not retried, but it may still complete.',
  ],
  async run({ topic, id, message }, { queue }) {
    const result = await queue.cancel(topic, id);
    if (result === 'missing') return OVERTAKEN;
    if (result === 'running') return { done: message!.repeat ? 'seriesAborted' : 'aborted' };
    return { done: message!.repeat ? 'seriesEnded' : 'cancelled' };
  },
};

const isDead = ({ message }: MessageSubject) => message?.state === 'dead';

const retry: Action<MessageSubject> = {
  label: 'Retry',
  isOffered: isDead,
  explain: (subject) => [
    '1 dead letter becomes due now, with its attempts reset.',
    whyItWaits(subject),
  ],
  run: async ({ topic, id }, { admin }) =>
    (await admin.replay(topic, id)) === 'replayed' ? { done: 'retried' } : OVERTAKEN,
};

const remove: Action<MessageSubject> = {
  label: 'Delete',
  isDestructive: true,
  isOffered: isDead,
  // A later letter with the same id, such as a series' next failure, has not been seen.
  basis: ({ message }) => message?.dueAt,
  explain: () => ['1 dead letter is deleted with its payload. No series ends.'],
  async run({ topic, id }, { queue }) {
    const result = await queue.cancel(topic, id);
    if (result === 'missing') return OVERTAKEN;
    return { done: result === 'running' ? 'aborted' : 'deleted' };
  },
};

export const MESSAGE_ACTIONS = { 'run-now': runNow, move, retry, cancel, delete: remove };
