import type { Attendance, Declared, TopicSettings } from '../../store/declaration-store.js';
import { backoffMs } from '../../timers/backoff.js';
import { Alarm } from '../../timers/clock.js';
import { errorText, quote } from '../../values/log.js';
import type { ConsumerContext } from '../shared/consumer-context.js';
import {
  afterRollCall,
  atBoot,
  complete,
  type Declaration,
  inForce,
  type Options,
  optionsOf,
  parseDeclarations,
  rollCallInMs,
  seriesOption,
  winnerOf,
} from './declarations.js';
import type { HandlerSeries } from './handler-series.js';

const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 10_000;

export interface Wanted {
  readonly settings?: TopicSettings;
  readonly onDead?: boolean;
  readonly series?: HandlerSeries;
  /** Called after each look of a process that runs the topic's handler. Only those drop declarations. */
  readonly looked?: (error?: Error) => void;
}

/** Keeps what one process declares for a topic in force. While all processes agree, it sends nothing. */
export class Declarer {
  /** What a claim must find stored. It is unset while this process must look first. */
  revision: string | undefined;
  private readonly options: Options;
  /** Set once it has been stored. */
  private own?: Declaration;
  /** As of the last look. If the store loses them, any process puts them all back. */
  private all: Declaration[] = [];
  private readonly bootedAtMs: number;
  private attendance?: Attendance;
  private looking?: Promise<void>;
  private mustLook = false;
  private mustCallRoll = true;
  private failures = 0;
  private isStopped = false;
  private readonly unwatch: () => void;
  private readonly alarm: Alarm;

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly wanted: Wanted,
  ) {
    const { settings, onDead, series } = wanted;
    this.options = optionsOf(settings, onDead, series ? [series] : []);
    this.bootedAtMs = context.clock.monotonicMs();
    this.alarm = new Alarm(context.clock, () => {
      this.mustCallRoll = true;
      this.lookAgain();
    });
    this.unwatch = context.store.watch(topic, {
      declared: () => this.lookAgain(),
      // With nothing stored and nothing to put back, the next claim shows enough.
      resync: () => (this.revision || (this.own && this.attendance)) && this.lookAgain(),
      seriesEnded: (id) => series?.noteEnded(id),
    });
  }

  /** Resolves once this process's declaration is stored, and all that was known at the call is heeded. */
  look(): Promise<void> {
    this.mustLook = true;
    return (this.looking ??= this.lookUntilSure());
  }

  /** A claim has found another revision. */
  noteOutdated(): void {
    this.revision = undefined;
    this.lookAgain();
  }

  /** Its declaration holds until `close`, since its attempts may still be running. */
  stop(): void {
    this.isStopped = true;
    this.alarm.clear();
    this.unwatch();
  }

  close(): void {
    this.attendance?.leave();
  }

  private lookAgain(): void {
    if (this.looking) this.mustLook = true;
    // The first look is the boot's.
    else if (this.own) this.look().catch((error: Error) => this.retryAfter(error));
  }

  private retryAfter(error: Error): void {
    if (this.isStopped) return;
    const { clock, log } = this.context;
    if (this.failures++ === 0) {
      log.warn(`Topic ${quote(this.topic)} could not check its options: ${errorText(error)}`);
    }
    this.wanted.looked?.(error);
    const pauseMs = backoffMs(this.failures, FIRST_PAUSE_MS, MAX_PAUSE_MS);
    if (!this.isStopped) this.alarm.setNoLaterThan(clock.monotonicMs() + pauseMs);
  }

  private async lookUntilSure(): Promise<void> {
    try {
      do {
        this.mustLook = false;
        if (!(await this.lookOnce())) this.mustLook = true;
      } while (this.mustLook && !this.isStopped);
    } finally {
      this.looking = undefined;
    }
  }

  /** Resolves to false if another process has written since it read. */
  private async lookOnce(): Promise<boolean> {
    const { declarations: store, clock, recheckMs } = this.context;
    const { series, looked } = this.wanted;
    const ageMs = clock.monotonicMs() - this.bootedAtMs;
    const stored = await store.read(this.topic);
    if (this.isStopped) return true;
    const known = parseDeclarations(stored.declarations) ?? this.all;
    const own =
      this.own ?? this.join(atBoot(known, this.options, stored.nowMs - ageMs, stored.nowMs));
    await this.attendance?.seen();

    let all = complete(known, own, stored);
    const callsRoll = this.mustCallRoll && !!looked;
    if (callsRoll) all = await this.callRoll(all, own, stored);
    const revision = await this.store(all, stored);
    if (revision === false) return false;
    this.own = own;
    this.all = all;
    if (callsRoll) this.mustCallRoll = false;
    const winner = series && winnerOf(all, seriesOption(series.id));
    await series?.keep(stored.series, winner?.generation === own.generation);
    if (this.isStopped) return true;

    this.revision = revision;
    this.failures = 0;
    looked?.();
    // With no claims on the topic, a loss that breaks no connection shows only to a look.
    const waitMs = looked ? rollCallInMs(all, this.options, stored.nowMs) : recheckMs;
    if (waitMs === Infinity) this.alarm.clear();
    else this.alarm.setNoLaterThan(clock.monotonicMs() + waitMs);
    return true;
  }

  private join(own: Declaration): Declaration {
    if (Object.keys(this.options).length === 0) return own;
    const earlier = this.attendance;
    this.attendance = this.context.declarations.attend(this.topic, own.generation);
    earlier?.leave();
    return own;
  }

  private async callRoll(before: Declaration[], own: Declaration, stored: Declared) {
    const { declarations: store, log } = this.context;
    const areHere = await Promise.all(
      before.map(async (one) => one === own || store.isAttended(this.topic, one.generation)),
    );
    const after = afterRollCall(before, areHere, stored.nowMs);
    for (const { id, by } of stored.series) {
      const hasLapsed = by !== '' && !winnerOf(after, seriesOption(id));
      if (!hasLapsed || !(await store.endSeries(this.topic, id, by))) continue;
      log.log(
        `Series ${quote(id)} of topic ${quote(this.topic)} has ended, since no running process declares it.`,
      );
    }
    return after;
  }

  private async store(all: Declaration[], stored: Declared): Promise<string | false> {
    const wanted = inForce(all);
    const isStored =
      wanted.declarations === (stored.declarations ?? '[]') &&
      JSON.stringify(wanted.settings) === (stored.settings ?? '{}') &&
      wanted.onDead === stored.onDead;
    if (isStored) return stored.revision;
    return this.context.declarations.write(this.topic, stored.revision, wanted);
  }
}
