import type { Call } from './call.js';
import type { IdChain } from './open-calls.js';

const MAX_CALLS = 1_000_000;
const MAX_BYTES = 1024 ** 3;
const MAX_LATE_CALLS_ON_ID = 100;

const FULL =
  'This process has reached its limit of 1,000,000 calls, or 1 GiB of payloads, that wait to be ' +
  'answered. Nothing was changed. Await some calls before making more.';
const ID_BEHIND =
  'Calls on this id are made faster than they can be sent one after another. It has reached its ' +
  'limit: 100 are waiting, the oldest for longer than `commandTimeout`. Nothing was changed. ' +
  'Await a call on an id before making the next.';

/** Counts a process's unanswered calls, and says when there is no room for another. */
export class CallLimit {
  private calls = 0;
  private bytes = 0;

  /** Why another call must be refused, if it must. */
  get objection(): string | undefined {
    return this.calls >= MAX_CALLS || this.bytes >= MAX_BYTES ? FULL : undefined;
  }

  add(call: Call): void {
    this.calls++;
    this.bytes += call.bytes;
  }

  remove(call: Call): void {
    this.calls--;
    this.bytes -= call.bytes;
  }
}

/** Stops an id that keeps falling behind long before it has taken the room of all the others. */
export function objectionToId(chain: IdChain | null, lateBeforeMs: number) {
  const isBehind = chain && chain.length >= MAX_LATE_CALLS_ON_ID && chain.oldestMs < lateBeforeMs;
  return isBehind ? ID_BEHIND : undefined;
}
