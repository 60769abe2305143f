import { readCount } from './arguments.js';
import { readId } from './id.js';

/** Whose message it is, and how urgent. One with no group and the default priority has none. */
export interface Placement {
  readonly group: string;
  readonly priority: number;
}

/** What the stores call the messages that have no group. No group's name is empty. */
export const NO_GROUP = '';
export const DEFAULT_PRIORITY = 3;
const LAST_PRIORITY = 5;

export const PLACEMENT_KEYS = ['group', 'priority'] as const;

export const readGroup = (value: unknown) => (value === null ? NO_GROUP : readId(value, 'group'));

export function placementOf(group: string, priority: number): Placement | undefined {
  return group === NO_GROUP && priority === DEFAULT_PRIORITY ? undefined : { group, priority };
}

export function readPlacement({ group, priority }: { group?: unknown; priority?: unknown }) {
  return placementOf(
    group === undefined ? NO_GROUP : readGroup(group),
    priority === undefined
      ? DEFAULT_PRIORITY
      : readCount(priority, 'priority', { max: LAST_PRIORITY }),
  );
}

/** Adds to a message the fields that users see of its placement. */
export function showPlacement(
  message: { group?: string; priority?: number },
  { group, priority }: Placement,
): void {
  if (group !== NO_GROUP) message.group = group;
  message.priority = priority;
}
