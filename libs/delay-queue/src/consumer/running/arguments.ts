import type { DeadNotice } from '../../handlers/delayed-message.js';
import type { Handler } from '../../handlers/handler.js';
import { readNotice, sourceOfNotices } from '../../store/notices.js';
import { type Attempt, Message } from './attempt.js';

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
