import type { OutboxStore } from '../../store/relayed.js';
import { Alarm, systemClock } from '../../timers/clock.js';
import { sleep } from '../../timers/real.js';
import { InvalidArgumentError } from '../../values/errors.js';
import { uniqueId } from '../../values/id.js';
import { quote } from '../../values/log.js';
import type { Database } from './database/database.js';
import { HOLD_SECONDS, PERIOD_MS, Seat, storeSeatOf } from './database/seat.js';
import type { Table } from './database/table.js';

/** The seat's epoch, while a newcomer asks its holders to leave their mark again. */
const ASKED = 1;
const LOOK_MS = 100;
/** Long enough for the app's other processes to renew the seat. */
const PARTING_SECONDS = 3;

const addressIn = (mark: string) => mark.slice(mark.indexOf(' ') + 1);

/**
 * Keeps a prefix's rows for one store. The database names a mark, which that store has, and the processes
 * of that store hold the seat together. Addresses cannot tell: two may lead to one store, and one to two.
 */
export class Pairing {
  /** Set while this process is known to have the right store. */
  mark: string | undefined;
  /** Set while it is known to have the wrong one. */
  conflict: Error | undefined;
  private readonly seat: Seat;
  private readonly alarm = new Alarm(systemClock, () => void this.check().catch(() => {}));
  private isClosed = false;

  constructor(
    private readonly database: Database,
    private readonly table: Table,
    private readonly store: OutboxStore,
    private readonly paired: () => void,
  ) {
    this.seat = new Seat(database, storeSeatOf(database.prefixText));
  }

  /** Checks now, and again after each period. */
  async check(): Promise<void> {
    try {
      const isRenewed =
        this.mark && (await this.seat.hold({ source: this.mark, epoch: 0 }, HOLD_SECONDS));
      if (!isRenewed) await this.join();
    } finally {
      if (!this.isClosed) this.alarm.set(performance.now() + PERIOD_MS);
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.alarm.clear();
    if (this.mark) await this.seat.hold({ source: this.mark }, PARTING_SECONDS);
  }

  private async join(): Promise<void> {
    const { seat, store } = this;
    const offered = this.mark ?? `${uniqueId()} ${store.address}`;
    for (let patientUntilMs; !this.isClosed;) {
      const found = await seat.read(offered);
      const { source } = found;
      if (source !== this.mark) this.mark = undefined;
      if (source === offered || (await store.hasMark(source))) return this.settle(source);

      if (found.isFree) {
        if (addressIn(source) !== store.address && (await this.table.oldest())) {
          this.refuse(
            source,
            `If this app has moved, and should take them, run: ${seat.releaseSql}`,
          );
        }
        // The store has lost its data, or the app has moved.
        const mark = `${uniqueId()} ${store.address}`;
        await store.putMark(mark);
        if (await seat.take(found, mark, 0, 'NULL')) return this.settle(mark);
      } else if (!patientUntilMs) {
        // If the holders have this store, it has lost their mark.
        await seat.setEpoch({ source }, ASKED);
        patientUntilMs = performance.now() + HOLD_SECONDS * 1000 + PERIOD_MS;
      } else if (found.epoch !== ASKED || performance.now() > patientUntilMs) {
        this.refuse(source, 'To move an app to another Redis, stop its old processes first.');
      } else await sleep(LOOK_MS);
    }
  }

  private async settle(mark: string): Promise<void> {
    const { seat } = this;
    // A holder goes on holding while its store is down.
    if (this.mark) await seat.hold({ source: mark }, HOLD_SECONDS);
    await this.store.putMark(mark);
    if (!(await seat.hold({ source: mark }, HOLD_SECONDS))) return this.join();
    await seat.setEpoch({ source: mark }, 0);
    [this.mark, this.conflict] = [mark, undefined];
    this.paired();
  }

  private refuse(mark: string, moving: string): never {
    throw (this.conflict = new InvalidArgumentError(
      `The outbox's rows of the prefix ${quote(this.database.prefixText)} belong to another store than this ` +
        `process's: ${quote(addressIn(mark))}, and not ${quote(this.store.address)}. Give each app that ` +
        `shares the database its own \`prefix\`. ${moving}`,
    ));
  }
}
