import { isDate } from 'node:util/types';
import type { Search } from '../store/admin-store.js';
import type { EndingQuery } from '../store/endings.js';
import type { MessageState } from '../store/queue-store.js';
import { readBoolean, readChoice, readCount, readOptions, refuse } from '../values/arguments.js';
import { readTimeMs } from '../values/due.js';
import { MAX_DURATION_MS } from '../values/duration.js';
import { InvalidArgumentError } from '../values/errors.js';
import { readGroup } from '../values/placement.js';
import { readSelection } from '../queue/selection.js';

const DEFAULT_PAGE = 50;
const MAX_PAGE = 1000;
const MAX_BOUNDS = 100;

const OUTCOMES = ['completed', 'cancelled', 'dead'] as const;

const readRange = ({ offset, limit }: { offset?: unknown; limit?: unknown }) => ({
  offset: readCount(offset ?? 0, 'offset', { min: 0 }),
  limit: readCount(limit ?? DEFAULT_PAGE, 'limit', { max: MAX_PAGE }),
});

export function readPage(options: unknown): [state: MessageState, offset: number, limit: number] {
  const given = readOptions(options, 'options', ['state', 'offset', 'limit']);
  const state = readChoice(given.state, 'state', ['pending', 'running', 'dead']);
  const { offset, limit } = readRange(given);
  return [state, offset, limit];
}

export function readEndingQuery(options: unknown): EndingQuery {
  const given = readOptions(options, 'options', ['outcome', 'group', 'offset', 'limit']);
  return {
    outcome:
      given.outcome === undefined ? undefined : readChoice(given.outcome, 'outcome', OUTCOMES),
    group: 'group' in given ? readGroup(given.group) : undefined,
    ...readRange(given),
  };
}

export function readCursor(cursor: unknown): string | undefined {
  if (cursor === undefined || typeof cursor === 'string') return cursor;
  refuse('cursor', 'the text that the step before gave', cursor);
}

export function readSearch(options: unknown): [search: Search, cursor: string | undefined] {
  const given = readOptions(options, 'options', ['group', 'idPrefix', 'onlySeries', 'cursor']);
  const { onlySeries = false, cursor, ...filter } = given;
  const search = { ...readSelection(filter), onlySeries: readBoolean(onlySeries, 'onlySeries') };
  return [search, readCursor(cursor)];
}

export function readOffsets(bounds: unknown): number[] {
  if (!Array.isArray(bounds) || bounds.length > MAX_BOUNDS) {
    refuse('boundsMs', `a list of up to ${MAX_BOUNDS} numbers`, bounds);
  }
  let min = -MAX_DURATION_MS;
  return Array.from(bounds, (bound, at) => {
    const ms = readCount(bound, `boundsMs[${at}]`, { min, max: MAX_DURATION_MS });
    min = ms + 1;
    return ms;
  });
}

/** A bare Date would pass for options that are empty, and so choose every letter. */
export function readReplayOptions(options: unknown): number | undefined {
  if (isDate(options)) refuse('options', 'an object, as in { diedBy }', options);
  return readDiedBy(readOptions(options, 'options', ['diedBy']).diedBy, 'dead');
}

export function readDiedBy(diedBy: unknown, state: MessageState): number | undefined {
  if (diedBy === undefined) return undefined;
  if (state !== 'dead') throw new InvalidArgumentError("`diedBy` needs the state 'dead'.");
  return readTimeMs(diedBy, 'diedBy', Date.now());
}
