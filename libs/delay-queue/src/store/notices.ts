// A topic's notices of deaths are the messages of a second queue, so they are leased, retried and
// recovered like any others. Each has the dead message's payload and headers, and these as well.
import type { StoredMessage } from './queue-store.js';

/** No topic's name has a space. */
const SUFFIX = ' notices';

export const noticeQueueOf = (topic: string) => topic + SUFFIX;

/** The topic whose notices a queue holds, or `undefined` if it is a topic itself. */
export function sourceOfNotices(queue: string): string | undefined {
  return queue.endsWith(SUFFIX) ? queue.slice(0, -SUFFIX.length) : undefined;
}

export interface Death {
  readonly id: string;
  readonly group?: string;
  readonly attempt: number;
  readonly error: string;
}

/** The token is that of the last attempt, so each death of an id has its own notice. */
export function toNotice({ id, group, attempt, error }: Death, token: string) {
  const headers = { deadAttempt: String(attempt), deadError: error };
  return { id: `${token} ${id}`, headers: group ? { ...headers, deadGroup: group } : headers };
}

export const deadIdOf = (noticeId: string) => noticeId.slice(noticeId.indexOf(' ') + 1);

export function readNotice({ id, body: { headers = {} } }: StoredMessage): Death {
  return {
    id: deadIdOf(id),
    ...(headers.deadGroup !== undefined && { group: headers.deadGroup }),
    attempt: Number(headers.deadAttempt ?? 0),
    error: headers.deadError ?? '',
  };
}
