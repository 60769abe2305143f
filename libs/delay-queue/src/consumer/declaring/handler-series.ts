import { createHash } from 'node:crypto';
import { inspect } from 'node:util';
import type { HandlerSettings } from '../../handlers/handler-options.js';
import type { Handler } from '../../handlers/handler.js';
import type { DeclaredSeries } from '../../store/declaration-store.js';
import type { NewMessage, NewSeries, StoredMessage } from '../../store/queue-store.js';
import { readSeriesId, seriesMessage } from '../../store/series-message.js';
import { locate } from '../../values/arguments.js';
import { stepWarning } from '../../values/cron-text.js';
import { quote } from '../../values/log.js';
import { nextOccurrenceMs, type Rule, ruleOf } from '../../values/recurrence.js';
import { applySchema } from '../../values/topic.js';
import type { ConsumerContext } from '../shared/consumer-context.js';

/** Not of the stored bytes, which differ each time under a serializer that encrypts. */
function fingerprint(rule: Rule, payload: unknown): string {
  const whole = { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true };
  const hash = createHash('sha256').update(inspect([rule, payload], whole));
  return hash.digest('base64url').slice(0, 16);
}

/** When a rival was declared, unless it has fallen due since. */
function silentSinceMs({ body: { headers }, dueAtMs }: StoredMessage, nowMs: number): number {
  const fromMs = Number(headers?.repeatFrom);
  try {
    // Intervals that count from a `startAt` do not say when they were declared.
    const isKnown = fromMs < nowMs && fromMs !== ruleOf(headers).startAtMs;
    const isSilent = isKnown && dueAtMs > nowMs && nextOccurrenceMs(headers, fromMs) === dueAtMs;
    return isSilent ? fromMs : nowMs;
  } catch {
    return nowMs;
  }
}

/** A handler's `repeat`. Only the process that declares it has its payload, and so can store it. */
export class HandlerSeries {
  readonly id: string;
  /** The same in every process that declares the same rule and payload. */
  readonly by: string;
  private readonly topic: string;
  private readonly name: string;
  private readonly rule: Rule;
  private readonly bytes: Buffer | undefined;
  private isBooting = true;
  /** A call has ended it, so it stays ended even if the store loses its data. */
  private hasEnded = false;

  constructor(
    private readonly context: ConsumerContext,
    { topic, label }: Handler,
    { id, rule, payload }: NonNullable<HandlerSettings['repeat']>,
  ) {
    try {
      this.id = readSeriesId(id);
      applySchema(topic, payload);
      this.bytes = context.codec.encode(payload);
    } catch (error) {
      throw locate(error, `The handler ${label}`);
    }
    this.topic = topic.name;
    this.name = `Series ${quote(this.id)} of topic ${quote(topic.name)}`;
    this.rule = rule;
    this.by = fingerprint(rule, payload);
    const warning = 'cron' in rule && stepWarning(rule.cron);
    if (warning) context.log.warn(`${this.name}: ${warning}`);
  }

  noteEnded(id: string): void {
    if (id === this.id) this.hasEnded = true;
  }

  /** At boot, the series is stored whatever its id holds. After that, what a call did to it stands. */
  async keep(stored: readonly DeclaredSeries[], isWinner: boolean): Promise<void> {
    const found = stored.find(({ id }) => id === this.id);
    if (found) this.hasEnded = !found.exists;
    const rival = found?.exists && found.by !== '' && found.by !== this.by ? found.by : undefined;
    if (isWinner && this.isBooting) await this.putAtBoot(rival);
    else if (isWinner && rival) await this.takeOver(rival);
    else if (isWinner && !found && !this.hasEnded && (await this.put(true))) {
      this.context.log.warn(`${this.name} was missing from the store, and is declared again.`);
    }
    this.isBooting = false;
  }

  private async putAtBoot(rival: string | undefined): Promise<void> {
    this.hasEnded = false;
    if (!(await this.put(false)) && rival) await this.endEarlierRule(rival);
  }

  private async takeOver(rival: string): Promise<void> {
    const { message } = await this.context.admin.inspect(this.topic, this.id, 0);
    // So that an occurrence which fell due under a rival that never fired is not lost.
    const countFrom = (nowMs: number) => (message ? silentSinceMs(message, nowMs) : nowMs);
    if (await this.put(rival, countFrom)) {
      this.context.log.log(`${this.name} is back on the rule that this process declares.`);
    } else await this.endEarlierRule(rival);
  }

  /** If this rule has no occurrence left. Under the same rule, its last one may have yet to run. */
  private async endEarlierRule(rival: string): Promise<void> {
    const { admin, declarations, log } = this.context;
    const { message, nowMs } = await admin.inspect(this.topic, this.id, 0);
    if (this.messageFrom(nowMs) || message?.body.headers?.repeat === JSON.stringify(this.rule))
      return;
    if (await declarations.endSeries(this.topic, this.id, rival)) {
      log.log(`${this.name} has ended, since its rule has no occurrence left.`);
    }
  }

  private put(replaces: NonNullable<NewSeries['declared']>['replaces'], from = (ms: number) => ms) {
    const { id, by, bytes } = this;
    return this.context.store.repeat(this.topic, {
      id,
      bytes: bytes?.length ?? 0,
      declared: { by, replaces },
      build: (nowMs) => this.messageFrom(nowMs) && this.messageFrom(from(nowMs)),
    });
  }

  private messageFrom(fromMs: number): NewMessage | undefined {
    return seriesMessage(this.id, this.rule, { bytes: this.bytes }, fromMs);
  }
}
