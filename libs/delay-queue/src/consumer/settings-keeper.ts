import type { TopicSettings } from '../store/queue-store.js';
import { Alarm } from '../timers/clock.js';
import { UnsupportedFormatError } from '../values/errors.js';
import { errorText, quote } from '../values/log.js';
import type { ConsumerContext } from './consumer-context.js';
import { contestPauseMs, GRACE_MS } from './contest.js';

const NONE = '{}';

/**
 * Keeps a handler's `perGroup` and `digest`, or its lack of them, in force while its process runs.
 * The last process to boot has its way. The others ask from time to time whether it still runs, and
 * take over once it does not. While all agree, this sends nothing.
 */
export class SettingsKeeper {
  private readonly json: string;
  private readonly alarm: Alarm;
  private unwatch?: () => void;
  private isStopped = false;
  private areAnyStored = false;
  /** Set while the topic may have other settings than these. */
  private contestedSinceMs?: number;
  private hasWarned = false;

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly settings: TopicSettings = {},
  ) {
    this.json = JSON.stringify(settings);
    this.alarm = new Alarm(context.clock, () => void this.look());
  }

  /** Until then, a claim would run under the settings of the code that ran before. */
  get mayClaim(): boolean {
    return this.json === NONE || this.unwatch !== undefined;
  }

  /** At boot, these settings replace whatever is stored. */
  async declare(storedJson: string | undefined): Promise<void> {
    const { store } = this.context;
    const { topic, settings } = this;
    this.areAnyStored = storedJson !== undefined || this.json !== NONE;
    if (this.areAnyStored)
      await store.configure(topic, { settings, mode: 'boot', graceMs: GRACE_MS });
    if (this.isStopped) return;
    this.unwatch ??= store.watch(topic, {
      configured: () => this.lookBy(-Infinity),
      // A question is published once, and may have gone unheard.
      resync: () => this.areAnyStored && this.lookBy(-Infinity),
    });
  }

  /** Each claim shows what is stored, which covers news that was missed. */
  compare(storedJson: string | undefined): void {
    this.areAnyStored = storedJson !== undefined;
    const differs = this.areAnyStored && storedJson !== this.json;
    if (!differs || !this.unwatch || this.contestedSinceMs !== undefined) return;
    this.contestedSinceMs = this.context.clock.monotonicMs();
    this.lookBy(-Infinity);
  }

  stop(): void {
    this.isStopped = true;
    this.alarm.clear();
    this.unwatch?.();
  }

  private lookBy(atMs: number): void {
    if (!this.isStopped) this.alarm.setNoLaterThan(atMs);
  }

  private async look(): Promise<void> {
    const { store, clock, log, recheckMs } = this.context;
    const { topic, settings } = this;
    try {
      if (await store.configure(topic, { settings, mode: 'keep', graceMs: GRACE_MS })) {
        this.contestedSinceMs = undefined;
        this.hasWarned = false;
        return;
      }
    } catch (error) {
      if (this.isStopped || error instanceof UnsupportedFormatError) return this.stop();
      if (!this.hasWarned) {
        log.warn(`The settings of topic ${quote(topic)} could not be checked: ${errorText(error)}`);
      }
      this.hasWarned = true;
    }
    const nowMs = clock.monotonicMs();
    this.contestedSinceMs ??= nowMs;
    this.lookBy(nowMs + Math.min(recheckMs, contestPauseMs(nowMs - this.contestedSinceMs)));
  }
}
