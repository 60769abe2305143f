import type { Handler } from '../handlers/handler.js';
import { DEFAULT_BACKOFF } from '../handlers/retry-policy.js';
import { noticeQueueOf, sourceOfNotices } from '../store/notices.js';
import { InvalidArgumentError } from '../values/errors.js';
import { type Log, quote } from '../values/log.js';
import type { Settings } from './settings.js';

/** A notice that has run out of attempts is dropped. */
const NOTICE_QUEUE_SETTINGS = { keepDead: { max: 0 } };

function refuseUnknown(
  option: string,
  names: Iterable<string>,
  isKnown: (name: string) => boolean,
) {
  for (const name of names) {
    if (isKnown(name)) continue;
    throw new InvalidArgumentError(
      `\`${option}\` lists the topic ${quote(name)}, which has no handler. Check its spelling.`,
    );
  }
}

/** Of the methods that were found, those that this process runs. A topic's handler and its `@OnDead` learn of each other. */
export function chooseHandlers(
  found: readonly Handler[],
  { consume, handlers }: Settings,
  log: Log,
): Handler[] {
  const byQueue = new Map(found.map((handler) => [handler.topic.name, handler]));
  refuseUnknown(
    'consume',
    consume ?? [],
    (name) => byQueue.has(name) || byQueue.has(noticeQueueOf(name)),
  );
  // An app that only schedules may share its options with a worker, and not its handlers.
  const onlySchedules = consume?.size === 0 && found.length === 0;
  if (!onlySchedules) refuseUnknown('handlers', handlers.keys(), (name) => byQueue.has(name));

  return found.flatMap((handler) => {
    const { label, topic, settings } = handler;
    const source = sourceOfNotices(topic.name);
    if (consume && !consume.has(source ?? topic.name)) return [];
    if (!source) {
      return {
        ...handler,
        settings: { ...settings, onDead: byQueue.has(noticeQueueOf(topic.name)) },
      };
    }
    const beside = byQueue.get(source);
    if (!beside) {
      log.warn(
        `${label} awaits the deaths of topic ${quote(source)}, which has no handler in this app. ` +
          'Check its spelling, unless `handle`, `take` or another app consumes it.',
      );
    }
    return forNotices(handler, beside);
  });
}

/** An `@OnDead`, with what it takes from the handler beside it. */
function forNotices(method: Handler, beside: Handler | undefined): Handler {
  const { topic, settings } = method;
  const neverRetries = 'ladderMs' in settings.retry && settings.retry.ladderMs.length === 0;
  return {
    ...method,
    topic: { name: topic.name, schema: topic.schema ?? beside?.topic.schema },
    settings: {
      ...settings,
      // A message that fails once is kept as a letter, but a notice would be gone.
      retry: neverRetries ? DEFAULT_BACKOFF : settings.retry,
      // What would cost the handler its lease would cost a notice its own.
      leaseMs: (beside ?? method).settings.leaseMs,
      isApart: !beside,
      shared: NOTICE_QUEUE_SETTINGS,
    },
  };
}
