import type { Body } from '../values/payload.js';

export interface Delivery {
  readonly id: string;
  readonly attempt: number;
  /** How long after its due time the attempt began. */
  readonly latenessMs: number;
  readonly headers: Body['headers'];
}

/** The result of `schedule`, or the results of `scheduleMany`. */
export type Scheduled = { readonly id: string } | readonly unknown[];

/** What the OpenTelemetry integration plugs in. None of these may throw. */
export interface Instruments {
  /**
   * Wraps a call that schedules `count` messages. `send` stores the headers with each, and must be
   * called before this returns, or a later `cancel` could overtake it.
   */
  scheduling<T extends Scheduled>(
    topic: string,
    count: number,
    send: (headers: Body['headers']) => Promise<T>,
  ): Promise<T>;
  /** Wraps one call of a handler. It has several deliveries if it is a batch handler. */
  handling(topic: string, deliveries: readonly Delivery[], run: () => Promise<void>): Promise<void>;
  /** A message went to a caller of `take`. */
  taken(topic: string, delivery: Delivery): void;
  checkedForDuplicate(call: 'isDuplicate' | 'once', isDuplicate: boolean): void;
}

/** Empty unless the app imports the integration, so that it costs others nothing. */
export class Telemetry {
  instruments?: Instruments;
}
