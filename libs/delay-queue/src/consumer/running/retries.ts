import { ownPolicy, retryDelayMs, type RetryPolicy } from '../../handlers/retry-policy.js';
import type { Clock } from '../../timers/clock.js';
import { failureText } from '../../values/failure-text.js';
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
  readonly pauseMs = (attempt: Attempt, error: unknown): number | undefined => {
    if (attempt.foreseenPauseMs !== undefined) return attempt.foreseenPauseMs;
    const { stored, pause } = attempt;
    const policy = this.policyOf(attempt);
    const misfired = (cause: unknown) => this.reporter.retryMisfired(attempt, cause);
    const ownMs = attempt.inScope(() => retryDelayMs(policy, stored.attempt, error, misfired));
    if (!pause || ownMs === undefined) return ownMs;
    // A digest's messages share a pause, unless their policies differ, or the errors that a function sees.
    const chooser = 'choose' in policy ? failureText(error) : stored.body.headers?.retry;
    if (!pause.retriesMs.has(chooser)) pause.retriesMs.set(chooser, ownMs);
    return pause.retriesMs.get(chooser);
  };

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
