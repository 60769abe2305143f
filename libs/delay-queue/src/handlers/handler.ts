import type { Handling } from '../reporting/chain.js';
import type { Topic } from '../values/topic.js';
import type { HandlerSettings } from './handler-options.js';

/** A decorated method, or a function from `handle`, ready to be called. */
export interface Handler {
  readonly kind: Handling['kind'];
  /** `Class.method`, for messages. */
  readonly label: string;
  /** For notices, it has the name of their queue. */
  readonly topic: Topic;
  readonly settings: HandlerSettings;
  /** Takes the method's arguments. The last is the `REQUEST` of a request-scoped provider. */
  invoke(args: unknown[]): unknown;
}
