// Checks the arguments of `repeat`.
import { readSeriesId } from '../store/series-message.js';
import { readOptions, refuse } from '../values/arguments.js';
import { stepWarning } from '../values/cron-text.js';
import { InvalidArgumentError } from '../values/errors.js';
import { quote } from '../values/log.js';
import { PLACEMENT_KEYS, readPlacement } from '../values/placement.js';
import { readRule, RULE_KEYS } from '../values/recurrence.js';
import type { Topic } from '../values/topic.js';
import { encodePayload } from './new-message.js';
import type { QueueContext } from './queue-context.js';

export function readSeries(
  topic: Topic,
  payload: unknown,
  options: unknown,
  context: QueueContext,
) {
  if (options === undefined) {
    refuse('options', "given after the payload, as in { id, every: '1h' }", options);
  }
  const given = readOptions(options, 'options', ['id', ...RULE_KEYS, ...PLACEMENT_KEYS]);
  const id = readSeriesId(given.id);
  const rule = readRule(given);
  const placement = readPlacement(given);
  const bytes = encodePayload(topic, payload, context);
  // Once, since an app may declare one rule for each of its customers.
  const warning = 'cron' in rule && stepWarning(rule.cron);
  if (warning && !context.warnings.has(warning)) {
    context.warnings.add(warning);
    context.log.warn(`Series ${quote(id)} of topic ${quote(topic.name)}: ${warning}`);
  }
  return { id, rule, placement, bytes };
}

export const noOccurrenceLeft = () =>
  new InvalidArgumentError(
    'The rule has no occurrence left by its `endAt`. To end a series now, use `cancel`.',
  );
