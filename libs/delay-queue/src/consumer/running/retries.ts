import { ownPolicy, retryDelayMs, type RetryPolicy } from '../../handlers/retry-policy.js';
import type { Clock } from '../../timers/clock.js';
import type { Attempt } from './attempt.js';
import type { Reporter } from './reporter.js';

/** Chooses the pauses between a topic's attempts, by each message's own policy or else the handler's. */
export class Retries {
  /** A notice has its message's headers, and not its policy. */
  constructor(
    private readonly policy: RetryPolicy,
    private readonly isForNotices: boolean,
    private readonly reporter: Reporter,
    private readonly clock: Clock,
  ) {}

  /** The pause after a failure, or `undefined` if no attempt is left. */
  readonly pauseMs = (attempt: Attempt, error: unknown): number | undefined =>
    attempt.foreseenPauseMs ??
    attempt.inScope(() =>
      retryDelayMs(this.policyOf(attempt), attempt.stored.attempt, error, (cause) =>
        this.reporter.retryMisfired(attempt, cause),
      ),
    );

  isLast(attempt: Attempt): boolean {
    if ('choose' in this.policyOf(attempt)) return false;
    // An occurrence ends where the next begins, so the pause's jitter must not be drawn again.
    const pauseMs = (attempt.foreseenPauseMs = this.pauseMs(attempt, undefined));
    if (pauseMs === undefined) return true;
    return attempt.storeNowMs(this.clock) + pauseMs >= (attempt.nextAtMs ?? Infinity);
  }

  private policyOf({ stored }: Attempt): RetryPolicy {
    const own = stored.body.headers?.retry;
    if (own === undefined || this.isForNotices) return this.policy;
    try {
      return ownPolicy(own, this.policy);
    } catch {
      // A damaged header counts as none.
      return this.policy;
    }
  }
}
