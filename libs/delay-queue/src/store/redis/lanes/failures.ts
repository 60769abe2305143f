import { StoreUnavailableError, UnsupportedFormatError } from '../../../values/errors.js';
import { quote } from '../../../values/log.js';
import { meaningOf } from '../connection/error-replies.js';
import type { ScriptFailure } from '../connection/master.js';
import type { AnyOperation } from './call.js';

/** The call's time ran out, or Redis gave an error for good. */
export function unavailable(
  operation: AnyOperation,
  address: string,
  cause: Error | undefined,
  mayHaveRun: boolean,
): StoreUnavailableError {
  const isUnknown = mayHaveRun && operation.effect !== 'read';
  const reason = cause?.message ?? 'no answer within `commandTimeout`';
  const advice = isUnknown
    ? 'It may or may not have been applied; repeat it with the same id.'
    : 'Nothing was changed; try again.';
  return new StoreUnavailableError(`A call to Redis at ${address} failed (${reason}). ${advice}`, {
    outcome: isUnknown ? 'unknown' : 'not-applied',
    cause,
  });
}

/** The master has applied the call, and a failover could undo it. */
export function unreplicated(address: string, cause: Error): StoreUnavailableError {
  return new StoreUnavailableError(
    `Redis at ${address} took a call, but may lose it in a failover (${cause.message}). ` +
      'Repeat it with the same id.',
    { outcome: 'unknown', cause },
  );
}

/** Too many calls wait in this process, which is no fault of Redis's. */
export function overLimit(message: string, confirmed?: number): StoreUnavailableError {
  return new StoreUnavailableError(message, { outcome: 'not-applied', confirmed });
}

/** Why the topic's format rules a call out, if that is what Redis said. */
export function formatRefusal(topic: string, { kind, message }: ScriptFailure): Error | undefined {
  if (kind !== 'other-format') return undefined;
  const format = /\bFORMAT (\d+)/.exec(message)?.[1] ?? 'unknown';
  return new UnsupportedFormatError(
    `Topic ${quote(topic)} is stored in format ${format}, and this release knows formats up to 2. ` +
      'Nothing was changed. Upgrade nestjs-delay-queue.',
  );
}

/** Whether a call failed because Redis turned it down, and not for want of a Redis to take it. */
export function isRefusal(error: unknown): error is Error {
  if (!(error instanceof StoreUnavailableError)) return error instanceof UnsupportedFormatError;
  const { name, message = '' } = (error.cause ?? {}) as Partial<Error>;
  if (name !== 'ReplyError' || message.startsWith('WRONGPASS')) return false;
  return ['refused', 'full', 'broken'].includes(meaningOf(message));
}

/** What a whole `scheduleMany` rejects with, given what became of each of its calls. */
export function listFailure(outcomes: readonly unknown[]): Error {
  const confirmed = outcomes.findIndex((outcome) => outcome instanceof Error);
  const first = outcomes[confirmed] as Error;
  if (confirmed === 0 && !(first instanceof StoreUnavailableError)) return first;
  const restIsUnwritten = outcomes
    .slice(confirmed)
    .every((one) => one instanceof Error && (one as StoreUnavailableError).outcome !== 'unknown');
  const cause = first instanceof StoreUnavailableError ? (first.cause as Error | undefined) : first;
  return new StoreUnavailableError(
    `Redis stored the first ${confirmed} of ${outcomes.length} messages, and ` +
      `${restIsUnwritten ? 'none' : 'perhaps some'} of the rest ` +
      `(${cause?.message ?? 'no answer within `commandTimeout`'}). Repeat the rest with the same ids.`,
    { outcome: restIsUnwritten ? 'not-applied' : 'unknown', confirmed, cause },
  );
}
