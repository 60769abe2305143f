import type { Handling } from '../reporting/chain.js';
import { readNotice, sourceOfNotices } from '../store/notices.js';
import type { Topic } from '../values/topic.js';
import { type Attempt, Message } from './attempt.js';
import type { DeadNotice } from './delayed-message.js';
import type { HandlerSettings } from './handler-options.js';

/** A decorated method, ready to be called. */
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

export function argumentsOf({ kind, topic }: Handler, attempts: Attempt[]): unknown[] {
  const first = attempts[0]!;
  if (kind === 'single') return [first.payload, new Message(topic.name, first)];
  if (kind === 'notice') {
    const notice: DeadNotice = { ...readNotice(first.stored), topic: sourceOfNotices(topic.name)! };
    return [first.payload, notice];
  }
  const messages = attempts.map((attempt) =>
    Object.assign(new Message(topic.name, attempt), {
      fail: (error: unknown) => void (attempt.failure = { error }),
    }),
  );
  return [messages];
}
