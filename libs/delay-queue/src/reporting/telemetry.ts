import type { Delivery } from './chain.js';

/** What the OpenTelemetry integration records besides its link in the chain. None may throw. */
export interface Instruments {
  /** A message went to a caller of `take`. */
  taken(topic: string, delivery: Delivery): void;
  /** The outbox has taken this many committed messages to the store. */
  relayed(topic: string, count: number): void;
  checkedForDuplicate(call: 'isDuplicate' | 'once', isDuplicate: boolean): void;
}

/** Empty unless the app imports the integration, so that it costs others nothing. */
export class Telemetry {
  instruments?: Instruments;
}
