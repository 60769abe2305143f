import type { Configuration, StoredSettings } from '../../store/queue-store.js';
import { Alarm } from '../../timers/clock.js';
import { UnsupportedFormatError } from '../../values/errors.js';
import { errorText, quote } from '../../values/log.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import { contestPauseMs, GRACE_MS } from './contest.js';

const NONE = '{}';

const hasAny = (stored?: StoredSettings) => stored?.json !== undefined || !!stored?.onDead;

/**
 * Keeps what a process wants stored with a topic, or its lack of that, in force while it runs.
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
    private readonly wanted: Pick<Configuration, 'settings' | 'onDead'>,
  ) {
    this.json = JSON.stringify(wanted.settings ?? {});
    this.alarm = new Alarm(context.clock, () => void this.look());
  }

  /** Until then, a claim would run under the settings of the code that ran before. */
  get mayClaim(): boolean {
    return this.json === NONE || this.unwatch !== undefined;
  }

  /** At boot, these settings replace whatever is stored. */
  async declare(stored: StoredSettings | undefined): Promise<void> {
    const { store } = this.context;
    const { topic, wanted } = this;
    this.areAnyStored = hasAny(stored) || this.json !== NONE || !!wanted.onDead;
    if (this.areAnyStored) this.planAfter(await this.configure('boot'));
    if (this.isStopped) return;
    this.unwatch ??= store.watch(topic, {
      configured: () => this.lookBy(-Infinity),
      // A question is published once, and may have gone unheard.
      resync: () => this.areAnyStored && this.lookBy(-Infinity),
    });
  }

  /** Each claim shows what is stored, which covers news that was missed. */
  compare(stored: StoredSettings | undefined): void {
    if (!stored || !this.wanted.settings) return;
    this.areAnyStored ||= hasAny(stored);
    const differs =
      (stored.json ?? this.json) !== this.json || (stored.onDead && !this.wanted.onDead);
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

  private configure(mode: Configuration['mode']): Promise<boolean> {
    return this.context.store.configure(this.topic, { ...this.wanted, mode, graceMs: GRACE_MS });
  }

  private async look(): Promise<void> {
    try {
      this.planAfter(await this.configure('keep'));
    } catch (error) {
      if (this.isStopped || error instanceof UnsupportedFormatError) return this.stop();
      if (!this.hasWarned) {
        this.context.log.warn(
          `The settings of topic ${quote(this.topic)} could not be checked: ${errorText(error)}`,
        );
      }
      this.hasWarned = true;
      this.planAfter(false);
    }
  }

  private planAfter(areInForce: boolean): void {
    const { clock, recheckMs } = this.context;
    const nowMs = clock.monotonicMs();
    if (areInForce) {
      this.contestedSinceMs = undefined;
      this.hasWarned = false;
      // With no claims on the topic itself, a loss that breaks no connection shows only to a look.
      if (!this.wanted.settings) this.lookBy(nowMs + recheckMs);
      return;
    }
    this.contestedSinceMs ??= nowMs;
    this.lookBy(nowMs + Math.min(recheckMs, contestPauseMs(nowMs - this.contestedSinceMs)));
  }
}
