import type { ServerClock } from '../../../timers/server-clock.js';
import type { Argument } from '../connection/script-command.js';
import type { Script } from '../operations/script.js';

/** What is known of a run at the moment that it is sent. */
export interface Sending {
  readonly serverNowMs: number;
  readonly clock: ServerClock;
  /** Rises with each run that this process sends. */
  readonly number: number;
  /** If the run repeats a call whose reply was lost: the number of the last lost run. Else 0. */
  readonly lastLost: number;
}

export interface Request {
  /** Sent as one MessagePack array, which the script knows as `args`. */
  readonly args: unknown[];
  /** Follow the lane's own keys. */
  readonly keys?: string[];
  /** Binary data, which Redis's MessagePack reader cannot take. */
  readonly blob?: Buffer;
}

export interface Reply<Values> {
  /** Of the lane. */
  readonly name: string;
  readonly values: Values;
  readonly records: readonly (Buffer | null)[];
  readonly nowUs: number;
  readonly sentAtMs: number;
  readonly clock: ServerClock;
  /** Differs between two replies unless one connection brought both. */
  readonly connection: unknown;
  /** The run's calls had been sent before, and the reply lost. */
  readonly isResent: boolean;
}

/** A script with its typed caller. One run of it serves many calls. */
export interface Operation<Input, Result, Values = never> {
  readonly script: Script;
  /** What to run in its place on a topic in format 2. */
  readonly format2?: Script;
  /** It moves a topic to format 2, if that is allowed. */
  readonly needsFormat2?: boolean;
  /** What to run in place of those two on a tracked topic, if that makes a difference. */
  readonly tracked?: { readonly script: Script; readonly format2: Script };
  /** It may begin the tracking of a topic. */
  readonly needsTracking?: boolean;
  /** The most calls in one run. Default 1. */
  readonly maxBatch?: number;
  /** It is sent at once, behind all the calls that are queued. */
  readonly isUrgent?: boolean;
  /** It begins, renews or ends a lease, so a flood of other calls must not hold it up. */
  readonly isForLease?: boolean;
  /** `'read'` and `'repeatable'` calls are sent again when their reply is lost. Default `'write'`. */
  readonly effect?: 'read' | 'repeatable' | 'write';
  /** Under `waitForReplicas`, it is answered only once they have it. Default: for a topic's writes. */
  readonly awaitsReplicas?: boolean;
  /** For a call that goes alone to `script`, if that has a shortcut. */
  readonly shortcut?: {
    /** What follows the channel in ARGV, unless the call needs the whole script. */
    encode(input: Input): Argument[] | undefined;
    /** If the shortcut was taken, its reply has a number in place of the packed values. */
    decode(reply: Reply<number>, input: Input): Result;
  };
  /** With no request, nothing is sent and each call resolves to `undefined`. */
  encode(inputs: Input[], sending: Sending): Request | undefined;
  decode(reply: Reply<Values>, inputs: Input[]): Result[];
  /** Called with the lane's name when a run may have applied, and `decode` will never hear of it. */
  readonly replyLost?: (name: string) => void;
}
