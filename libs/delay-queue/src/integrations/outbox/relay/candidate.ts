import { Alarm, systemClock } from '../../../timers/clock.js';
import { uniqueId } from '../../../values/id.js';
import { errorText } from '../../../values/log.js';
import type { Database } from '../database/database.js';
import { HOLD_SECONDS, PERIOD_MS, Seat } from '../database/seat.js';
import { Relay } from './relay.js';
import type { RelayContext } from './topic-relay.js';

/** The fault may be this process's alone. So it leaves the place free until the others have asked. */
const GIVING_WAY = { afterFailingMs: 5000, forMs: PERIOD_MS + 500 };

/** A process that may relay. It asks for a term until it has one, and then keeps renewing it. */
export class Candidate {
  /** Set during a term. */
  relay: Relay | undefined;
  /** It asks for no term before then. */
  notBeforeMs = 0;
  private lastFailure: string | undefined;
  private asking: Promise<void> | undefined;
  private sweeping: Promise<unknown> | undefined;
  private unlisten: (() => void) | undefined;
  private isClosed = false;
  private readonly seat: Seat;
  private readonly alarm = new Alarm(systemClock, () => void this.ask());

  constructor(
    private readonly database: Database,
    private readonly context: RelayContext,
    private readonly hasRightStore: () => boolean,
  ) {
    this.seat = new Seat(database, database.prefixText);
  }

  /** Why this process cannot do its part just now. */
  get failure(): string | undefined {
    return this.lastFailure ?? this.relay?.failure;
  }

  /** Begins or renews a term now, and again after each period. It never rejects. */
  ask(): Promise<void> {
    if (this.isClosed || performance.now() < this.notBeforeMs) return Promise.resolve();
    return (this.asking ??= this.beginOrRenew()
      .then(
        () => (this.lastFailure = undefined),
        (error) =>
          this.isClosed || this.context.warn('relay', (this.lastFailure = errorText(error))),
      )
      .then(() => {
        this.asking = undefined;
        if (this.isClosed) return;
        this.alarm.set(Math.max(performance.now() + PERIOD_MS, this.notBeforeMs));
        this.sweeping ??= this.sweep().finally(() => (this.sweeping = undefined));
      }));
  }

  /** Stops relaying at once, and then frees the place for another process. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.alarm.clear();
    this.relay?.stop();
    await this.asking;
    if (this.relay) await this.giveWay(this.relay).catch(() => {});
  }

  private async beginOrRenew(): Promise<void> {
    const { relay, seat } = this;
    const { backend } = this.database.dialect;
    const isFailing =
      relay && performance.now() - relay.failingSinceMs >= GIVING_WAY.afterFailingMs;
    if (isFailing || !this.hasRightStore()) return relay && this.giveWay(relay);
    if (relay && (await seat.hold(relay.term, HOLD_SECONDS, backend))) return;
    if (relay) this.resign(relay);

    const found = await seat.read(uniqueId());
    // The epoch follows the clock too, so that it still rises after a restore from a backup.
    const term = { source: found.source, epoch: Math.max(found.epoch + 1, found.nowMs) };
    if (!found.isFree || !(await seat.take(found, term.source, term.epoch, backend))) return;
    // Ahead of the first read, on the same connection. A new connection listens by itself.
    this.listen(() => this.relay?.wake());
    const next: Relay = (this.relay = new Relay(term, this.context, () => this.resign(next)));
    if (!this.isClosed)
      this.unlisten = this.context.backend.outbox.listen((news) => this.hear(next, news));
    this.hear(next);
  }

  /** With no news, some may have been missed. */
  private hear(relay: Relay, news?: string): void {
    if (news === 'flush') relay.hurry();
    else if (news !== 'notified' || !this.database.dialect.canNotify) relay.expect();
  }

  private async sweep(): Promise<void> {
    try {
      while (this.relay && (await this.context.table.sweep()));
    } catch (error) {
      if (!this.isClosed) this.context.warn('sweep', `Expired ids stay: ${errorText(error)}`);
    }
  }

  private async giveWay(relay: Relay): Promise<void> {
    this.resign(relay);
    await relay.stopped;
    await this.seat.hold(relay.term, -HOLD_SECONDS);
    this.notBeforeMs = performance.now() + GIVING_WAY.forMs;
  }

  private resign(relay: Relay): void {
    relay.stop();
    if (relay !== this.relay) return;
    this.relay = undefined;
    this.unlisten?.();
    this.listen(undefined);
  }

  private listen(notified: (() => void) | undefined): void {
    const { dialect, connection } = this.database;
    dialect.listen?.(connection.query, notified).catch(() => {});
  }
}
