// Turns what the stores find into what the admin service shows.
import type { Audience, GroupFacts, IdFacts, TopicFacts } from '../store/admin-store.js';
import type { FoundMessage } from '../store/queue-store.js';
import type { Limits } from '../values/limits.js';
import { errorText } from '../values/log.js';
import type { PayloadCodec } from '../values/payload.js';
import type {
  GroupDetails,
  IdDetails,
  ListedMessage,
  StoredLimits,
  TopicDetails,
} from './admin-types.js';
import { toEntry } from '../queue/history-entry.js';
import { toInfo } from '../queue/queue-types.js';

export function toListed(topic: string, found: FoundMessage, codec: PayloadCodec): ListedMessage {
  try {
    return toInfo(topic, found, codec.decode(found.body), codec);
  } catch (error) {
    return { ...toInfo(topic, found, undefined, codec), payloadError: errorText(error) };
  }
}

function toLimits({ concurrency, rateLimit }: Limits): StoredLimits {
  return {
    ...(concurrency !== undefined && { concurrency }),
    ...(rateLimit && { rateLimit: { max: rateLimit.max, per: rateLimit.perMs } }),
  };
}

export function toTopicDetails(
  facts: TopicFacts,
  { consumers, isWatched }: Audience,
): TopicDetails {
  const { counts, nowMs, settings, hasGroups, hasExpiredLease, isEmpty } = facts;
  const { perGroup = {}, history } = settings;
  return {
    ...counts,
    readAt: new Date(nowMs),
    consumers,
    hasGroups,
    perGroup: { ...toLimits(perGroup), ...(perGroup.ordered && { ordered: true }) },
    keepsHistory: !!history,
    hasExpiredLease,
    canRemove: isEmpty && !isWatched,
  };
}

export function toIdDetails(topic: string, id: string, facts: IdFacts, codec: PayloadCodec) {
  const { nowMs, message, omittedBytes, running, diedAtMs, lastEnding } = facts;
  const details: IdDetails = { topic, id, readAt: new Date(nowMs) };
  if (message && omittedBytes) {
    const payloadError = `The payload takes ${omittedBytes} bytes, and was left out.`;
    details.message = { ...toInfo(topic, message, undefined, codec), payloadError };
  } else if (message) {
    details.message = toListed(topic, message, codec);
  }
  if (running) {
    const { attempt, dueAtMs, isCancelled, leaseEndMs } = running;
    details.running = {
      attempt,
      dueAt: new Date(dueAtMs),
      isCancelled,
      leaseEndsAt: new Date(leaseEndMs),
    };
  }
  if (diedAtMs !== undefined) details.diedAt = new Date(diedAtMs);
  if (lastEnding) details.lastEnding = toEntry(lastEnding, codec);
  return details;
}

export function toGroupDetails({ own, ...counts }: GroupFacts): GroupDetails {
  return { ...counts, limits: toLimits(own) };
}
