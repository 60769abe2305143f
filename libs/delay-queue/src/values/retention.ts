import { readBoolean, readCount, readOptions, refuse } from './arguments.js';
import { readDuration } from './duration.js';

/** How long a topic keeps something, and how many of the newest. A field that is absent sets no limit. */
export interface Retention {
  readonly forMs?: number;
  readonly max?: number;
}

/** What a topic records of its endings. */
export interface History extends Retention {
  readonly result?: true;
  readonly payload?: true;
}

const DEFAULT_HISTORY_MAX = 100_000;

function readFields<Key extends string>(value: unknown, name: string, more: Key[] = []) {
  if (typeof value !== 'object')
    refuse(name, "false or limits, as in { for: '7d', max: 1000 }", value);
  return readOptions(value, name, ['for', 'max', ...more]);
}

/** `undefined` for ever. */
export function readKeepDead(value: unknown): Retention | undefined {
  if (value === false) return { max: 0 };
  const given = readFields<never>(value, 'keepDead');
  if (given.for === undefined && given.max === undefined) return undefined;
  return {
    ...(given.for !== undefined && { forMs: readDuration(given.for, 'keepDead.for') }),
    ...(given.max !== undefined && { max: readCount(given.max, 'keepDead.max', { min: 0 }) }),
  };
}

/** `undefined` for none. */
export function readHistory(value: unknown): History | undefined {
  if (value === false) return undefined;
  const given = readFields(value, 'history', ['result', 'payload']);
  const { result = false, payload = false } = given;
  return {
    forMs: readDuration(given.for, 'history.for'),
    max: readCount(given.max ?? DEFAULT_HISTORY_MAX, 'history.max'),
    ...(readBoolean(result, 'history.result') && { result: true }),
    ...(readBoolean(payload, 'history.payload') && { payload: true }),
  };
}
