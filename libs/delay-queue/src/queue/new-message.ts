// Checks the arguments of `schedule`, `scheduleMany` and `reschedule`, and makes messages of them.
import { readOwnRetry } from '../handlers/retry-policy.js';
import type { NewMessage } from '../store/queue-store.js';
import type { Clock } from '../timers/clock.js';
import { kindOf, locate, readChoice, readOptions, refuse } from '../values/arguments.js';
import { type Due, isTimestamp, readDue } from '../values/due.js';
import { readDuration } from '../values/duration.js';
import { InvalidArgumentError } from '../values/errors.js';
import { readId, uniqueId } from '../values/id.js';
import type { Body } from '../values/payload.js';
import { PLACEMENT_KEYS, readPlacement } from '../values/placement.js';
import { applySchema, type Topic } from '../values/topic.js';
import type { QueueContext } from './queue-context.js';

const WHEN_KEYS = ['delay', 'at'] as const;
const SCHEDULE_KEYS = [
  ...WHEN_KEYS,
  ...PLACEMENT_KEYS,
  'id',
  'ifExists',
  'maxWait',
  'retry',
] as const;
const ITEM_KEYS = ['payload', ...SCHEDULE_KEYS] as const;
/** The other options' names are also those of everyday fields, as in the payload `{ id }`. */
const TELLING_KEYS = [...WHEN_KEYS, 'ifExists', 'maxWait'] as const;
const IF_EXISTS = ['replace', 'keep'] as const;
const NOW: Due = { kind: 'delay', ms: 0 };

type Options = { readonly [Key in (typeof SCHEDULE_KEYS)[number]]?: unknown };

/** Stores the schema's input. The handler's process applies it again, so a transform runs once. */
export function encodePayload(topic: Topic, payload: unknown, { codec }: QueueContext) {
  applySchema(topic, payload);
  return codec.encode(payload);
}

/** Options that name no time mean now. One that is `undefined`, or a Date in their place, is a slip. */
function readDueOrNow(options: Options, clock: Clock): Due {
  if ('delay' in options || 'at' in options) return readDue(options, clock);
  const kind = kindOf(options);
  if (kind === 'Object') return NOW;
  throw new InvalidArgumentError(
    `Give a plain object, as in { delay: '30m' } or { at: date }, and not a ${kind}.`,
  );
}

/** Checks `maxWait` against the rest of a call's options, of which `message` was made. */
function readMaxWaitMs({ id, maxWait }: Options, { due, keep }: NewMessage, clock: Clock): number {
  const objection =
    (id === undefined && 'needs an `id`, which tells the calls that belong together') ||
    (due.kind === 'at' && 'goes with `delay`, and not with `at`') ||
    (keep && "cannot go with ifExists: 'keep', which never moves a message");
  if (objection) throw new InvalidArgumentError(`\`maxWait\` ${objection}.`);
  if (isTimestamp(maxWait, clock)) refuse('maxWait', 'a duration, not a point in time', maxWait);
  const maxWaitMs = readDuration(maxWait, 'maxWait', 0);
  if (maxWaitMs < due.ms) refuse('maxWait', `no shorter than \`delay\` (${due.ms} ms)`, maxWait);
  return maxWaitMs;
}

function messageOf(
  topic: Topic,
  payload: unknown,
  options: Options,
  context: QueueContext,
): NewMessage {
  const { id, ifExists, maxWait, retry } = options;
  const headers = retry === undefined ? undefined : { retry: readOwnRetry(retry) };
  const message = {
    id: id === undefined ? uniqueId() : readId(id),
    due: readDueOrNow(options, context.clock),
    keep: ifExists !== undefined && readChoice(ifExists, 'ifExists', IF_EXISTS) === 'keep',
    placement: readPlacement(options),
    body: { bytes: encodePayload(topic, payload, context), headers },
  };
  if (maxWait === undefined) return message;
  return { ...message, maxWaitMs: readMaxWaitMs(options, message, context.clock) };
}

const hasTellingKey = (value: object) => TELLING_KEYS.some((key) => Object.hasOwn(value, key));

function looksLikeOptions(payload: unknown): boolean {
  if (typeof payload !== 'object' || payload === null) return false;
  return (
    hasTellingKey(payload) &&
    Object.keys(payload).every((key) => (ITEM_KEYS as readonly string[]).includes(key))
  );
}

export function readMessage(
  topic: Topic,
  payload: unknown,
  options: unknown,
  context: QueueContext,
) {
  if (options === undefined && looksLikeOptions(payload)) {
    throw new InvalidArgumentError(
      'The payload looks like options, which go after it. For a message with no payload, pass ' +
        '`null` before them. If this is the payload, pass `{}` after it.',
    );
  }
  return messageOf(topic, payload, readOptions(options, 'options', SCHEDULE_KEYS), context);
}

export function readItems(topic: Topic, items: unknown, context: QueueContext): NewMessage[] {
  if (!Array.isArray(items)) throw new InvalidArgumentError('`items` must be an array.');
  return Array.from(items, (item: unknown, at) => {
    try {
      if (item === undefined) refuse('item', 'an object', item);
      const options = readOptions(item, 'item', ITEM_KEYS);
      const message = messageOf(topic, options.payload, options, context);
      const isClear = 'payload' in options || hasTellingKey(options);
      if (isClear || Object.keys(options).length === 0) return message;
      throw new InvalidArgumentError(
        'It looks like a payload. Wrap it, as in { payload: { id } }, or add `payload: null`.',
      );
    } catch (error) {
      throw locate(error, `items[${at}]`);
    }
  });
}

export const readWhen = (when: unknown, { clock }: QueueContext) =>
  readDue(readOptions(when, 'options', WHEN_KEYS), clock);

export function withHeaders(message: NewMessage, more: Body['headers']): NewMessage {
  const { bytes, headers } = message.body;
  return { ...message, body: { bytes, headers: headers ? { ...more, ...headers } : more } };
}
