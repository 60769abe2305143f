import { errorText } from '../../values/log.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import type { Attempt } from './attempt.js';
import { Progress } from './progress.js';
import type { Reporter } from './reporter.js';

const MAX_PROGRESS_BYTES = 4096;

/** Takes what a topic's handlers put out: progress and results. A value that cannot be stored fails no attempt. */
export class Outputs {
  private readonly warned = new WeakSet<Attempt>();

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly reporter: Reporter,
  ) {}

  progress(attempt: Attempt, value: unknown): Promise<void> {
    const { store, codec } = this.context;
    let bytes;
    try {
      bytes = codec.encode(value);
    } catch (error) {
      return this.refuseProgress(attempt, errorText(error));
    }
    if (bytes && bytes.length > MAX_PROGRESS_BYTES) {
      const reason = `It takes ${bytes.length} bytes, and the limit is ${MAX_PROGRESS_BYTES}.`;
      return this.refuseProgress(attempt, reason);
    }
    attempt.progress ??= new Progress((latest) =>
      attempt.isEnded || attempt.isLost
        ? undefined
        : store.progress(this.topic, attempt.id, attempt.token, latest),
    );
    return attempt.progress.report(bytes);
  }

  /** The messages of a batch share their call's. */
  keepResult(attempts: readonly Attempt[], value: unknown): void {
    try {
      const bytes = this.context.codec.encode(value);
      for (const attempt of attempts) attempt.result = bytes;
    } catch (error) {
      this.reporter.notStored(attempts[0]!, 'result', errorText(error));
    }
  }

  /** Says so once, since a handler may report in a loop. */
  private refuseProgress(attempt: Attempt, reason: string): Promise<void> {
    if (!this.warned.has(attempt)) this.reporter.notStored(attempt, 'progress', reason);
    this.warned.add(attempt);
    return Promise.resolve();
  }
}
