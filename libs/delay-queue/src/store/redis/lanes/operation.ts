import type { ServerClock } from '../../../timers/server-clock.js';
import type { Script } from '../connection/script.js';

/** What all of a lane's scripts are given. The keys share a Cluster slot. */
export interface Target {
  readonly name: string;
  readonly keys: readonly string[];
  readonly channel: string;
  readonly isTopic?: boolean;
  /** Called when a script has made the topic, or may have. */
  readonly mayBeNew?: () => void;
  /** If the lane's calls are in many slots: the target for one of them, where that matters. */
  narrow?(input: unknown): Target;
}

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
  readonly target: Target;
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
  /** It can store a topic's first message. */
  readonly mayCreate?: boolean;
  /** With no request, nothing is sent and each call resolves to `undefined`. */
  encode(inputs: Input[], sending: Sending): Request | undefined;
  /** A result for each call, or for the first few if the script left the rest to another run. */
  decode(reply: Reply<Values>, inputs: Input[]): Result[];
}
