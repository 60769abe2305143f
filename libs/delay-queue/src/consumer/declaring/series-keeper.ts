import { createHash } from 'node:crypto';
import { inspect } from 'node:util';
import type { Declaration, NewMessage, Standing } from '../../store/queue-store.js';
import { readSeriesId, seriesMessage } from '../../store/series-message.js';
import { backoffMs } from '../../timers/backoff.js';
import { Alarm } from '../../timers/clock.js';
import { locate } from '../../values/arguments.js';
import { stepWarning } from '../../values/cron-text.js';
import { UnsupportedFormatError } from '../../values/errors.js';
import { errorText, quote } from '../../values/log.js';
import { isSeries, nextOccurrenceMs, type Rule, ruleOf } from '../../values/recurrence.js';
import { applySchema } from '../../values/topic.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import { contestPauseMs, GRACE_MS } from './contest.js';
import type { HandlerSettings } from '../../handlers/handler-options.js';
import type { Handler } from '../../handlers/handler.js';

/** The least time between looks that no news of the series has called for. */
const MIN_GAP_MS = 1000;
const MAX_PAUSE_MS = 60_000;

/** Not of the stored bytes, which differ each time under a serializer that encrypts. */
function fingerprint(rule: Rule, payload: unknown): string {
  const whole = { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true };
  const hash = createHash('sha256').update(inspect([rule, payload], whole));
  return hash.digest('base64url').slice(0, 16);
}

/** When a rival was declared, unless it has fallen due since. */
function silentSinceMs(standing: Standing | undefined, nowMs: number): number | undefined {
  if (standing?.kind !== 'contested' || standing.rival.dueAtMs <= nowMs) return undefined;
  const { body, dueAtMs } = standing.rival;
  const fromMs = Number(body.headers?.repeatFrom);
  try {
    // Intervals that count from a `startAt` do not say when they were declared.
    if (fromMs === ruleOf(body.headers).startAtMs) return undefined;
    return nextOccurrenceMs(body.headers, fromMs) === dueAtMs ? fromMs : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Keeps a handler's `repeat` in force while its process runs. The series is stored again if the store
 * loses it, or if a process that has since gone left another rule. One that a call ended stays ended.
 */
export class SeriesKeeper {
  readonly id: string;
  private readonly name: string;
  private readonly by: string;
  private readonly messageFrom: (fromMs: number) => NewMessage | undefined;
  private readonly rule: Rule;
  private readonly alarm: Alarm;
  private unwatch?: () => void;
  private standing?: Standing;
  private hasEnded = false;
  /** How often a call was heard to end the series. */
  private endings = 0;
  private isStopped = false;
  private lookedAtMs = -Infinity;
  private contestedSinceMs = 0;
  private failures = 0;

  constructor(
    private readonly context: ConsumerContext,
    private readonly handler: Handler,
    { id, rule, payload }: NonNullable<HandlerSettings['repeat']>,
  ) {
    try {
      this.id = readSeriesId(id);
      applySchema(handler.topic, payload);
      const bytes = context.codec.encode(payload);
      this.messageFrom = (fromMs) => seriesMessage(this.id, rule, { bytes }, fromMs);
    } catch (error) {
      throw locate(error, `The handler ${handler.label}`);
    }
    this.name = `Series ${quote(this.id)} of topic ${quote(handler.topic.name)}`;
    this.rule = rule;
    this.by = fingerprint(rule, payload);
    this.alarm = new Alarm(context.clock, () => void this.lookAgain());
    const warning = 'cron' in rule && stepWarning(rule.cron);
    if (warning) context.log.warn(`${this.name}: ${warning}`);
  }

  /** At boot, the series is stored whatever its id holds. */
  async declare(): Promise<void> {
    await this.look('boot');
    if (this.standing?.kind === 'over') return this.warnOfSurvivor();
    if (this.isStopped || this.standing?.kind === 'alone') return;
    // This begins with a resync, which covers what was said since the look.
    this.unwatch ??= this.context.store.watch(this.handler.topic.name, {
      resync: () => this.lookBy(-Infinity),
      // A release that announces no declarations still wakes the topic for an earlier time.
      wake: () => this.lookBy(this.lookedAtMs + MIN_GAP_MS),
      declared: (id, hasEnded) => this.hear(id, hasEnded),
    });
  }

  hear(id: string, hasEnded: boolean): void {
    if (id !== this.id || !this.unwatch) return;
    if (hasEnded) this.endings++;
    this.hasEnded ||= hasEnded;
    this.lookBy(-Infinity);
  }

  stop(): void {
    this.isStopped = true;
    this.alarm.clear();
    this.unwatch?.();
  }

  /** A rule with nothing left is skipped, so it does not end a series under an earlier rule. */
  private async warnOfSurvivor(): Promise<void> {
    const { store, log } = this.context;
    const { topic, label } = this.handler;
    const body = (await store.get(topic.name, this.id))?.body;
    if (!body || !isSeries(body) || body.headers?.repeat === JSON.stringify(this.rule)) return;
    log.warn(
      `${this.name} still fires under an earlier rule, since that of ${label} has no occurrence left. ` +
        `End it with queue.cancel(${quote(topic.name)}, ${quote(this.id)}).`,
    );
  }

  private lookBy(atMs: number): void {
    if (!this.isStopped) this.alarm.setNoLaterThan(atMs);
  }

  private async lookAgain(): Promise<void> {
    try {
      await this.look(this.hasEnded ? 'ended' : 'keep');
      this.failures = 0;
    } catch (error) {
      if (this.isStopped || error instanceof UnsupportedFormatError) return this.stop();
      if (this.failures++ === 0) {
        this.context.log.warn(`${this.name} could not be checked: ${errorText(error)}`);
      }
      const pauseMs = backoffMs(this.failures, MIN_GAP_MS, MAX_PAUSE_MS);
      this.lookBy(this.context.clock.monotonicMs() + pauseMs);
    }
  }

  private async look(mode: Declaration['mode']): Promise<void> {
    const { store, clock, log, recheckMs } = this.context;
    const { id, by, endings } = this;
    this.lookedAtMs = clock.monotonicMs();
    let untilNextMs = Infinity;
    const build = (nowMs: number) => {
      const message = this.messageFrom(nowMs);
      if (!message) return undefined;
      untilNextMs = message.due.ms - nowMs;
      // So that an occurrence which fell due under a rival that never fired is not lost.
      const fromMs = mode === 'boot' ? undefined : silentSinceMs(this.standing, nowMs);
      return fromMs !== undefined && fromMs < nowMs ? this.messageFrom(fromMs) : message;
    };
    const declaration = {
      id,
      by,
      mode,
      graceMs: GRACE_MS,
      build,
      hasEnd: this.rule.endAtMs !== undefined,
    };
    const standing = await store.declare(this.handler.topic.name, declaration);
    const { kind } = standing;
    const nowMs = clock.monotonicMs();
    if (this.standing?.kind !== 'contested') this.contestedSinceMs = nowMs;
    this.standing = standing;
    // News of an ending can overtake the reply.
    if (endings === this.endings) this.hasEnded = kind === 'ended';
    if (kind === 'restored')
      log.warn(`${this.name} was missing from the store, and is declared again.`);
    if (kind === 'taken') log.log(`${this.name} is back on the rule that this process declares.`);
    if (kind === 'alone') return;
    if (kind === 'over') return this.stop();

    // A loss that breaks no connection shows only when somebody looks.
    const waitsMs = [recheckMs];
    if (kind !== 'ended' && kind !== 'overridden') waitsMs.push(Math.max(MIN_GAP_MS, untilNextMs));
    if (kind === 'contested') waitsMs.push(contestPauseMs(nowMs - this.contestedSinceMs));
    this.lookBy(nowMs + Math.min(...waitsMs));
  }
}
