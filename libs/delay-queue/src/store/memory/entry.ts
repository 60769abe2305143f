import type { Body } from '../../values/payload.js';
import { NO_GROUP, type Placement } from '../../values/placement.js';
import type { FoundMessage } from '../queue-store.js';
import type { Placed } from './timeline.js';

/** A due time, and a place among those of the same millisecond, as microseconds give on Redis. */
export interface DueTime {
  dueAtMs: number;
  /** 0 for a fixed time, so that those go first and by id. */
  order: number;
  /** Under `maxWait`, the latest that later calls may make it. */
  cap?: DueTime;
}

export interface Entry extends Placed, DueTime {
  readonly id: string;
  /** The successor's, where there is one: a superseded attempt is never run again. */
  body: Body;
  phase: 'pending' | 'running' | 'cancelled' | 'dead';
  /** It has been claimed, even if the attempt was given back. */
  hasRun: boolean;
  attempts: number;
  lostLeases: number;
  lastError: string | undefined;
  token: string | undefined;
  /** Both are of its latest attempt. */
  startedAtMs: number;
  progress: Body | undefined;
  successor: DueTime | undefined;
  /** The successor's too. */
  placement: Placement | undefined;
  /** Among a group's messages for one fixed time, the lowest goes first. */
  arrival: number;
  /** The group that its latest attempt counts against. */
  claimedIn: string;
}

/** By code points, which is the order of UTF-8 bytes in which Redis puts equal scores. */
export function byId({ id: a }: Entry, { id: b }: Entry): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

export const groupNameOf = ({ placement }: Entry) => placement?.group ?? NO_GROUP;

export function isActive(entry: Entry): boolean {
  return entry.phase === 'running' || entry.phase === 'cancelled';
}

export const isLive = (entry: Entry | undefined) => (viewOf(entry)?.state ?? 'dead') !== 'dead';

/** An entry as `get` shows it. */
export function viewOf(entry: Entry | undefined): FoundMessage | undefined {
  if (!entry) return undefined;
  const { id, body, phase, successor, dueAtMs, attempts, lastError, placement } = entry;
  if (successor)
    return { id, body, state: 'pending', dueAtMs: successor.dueAtMs, attempt: 0, placement };
  if (phase === 'cancelled') return undefined;
  const progress = phase === 'running' ? entry.progress : undefined;
  return { id, body, state: phase, dueAtMs, attempt: attempts, lastError, placement, progress };
}
