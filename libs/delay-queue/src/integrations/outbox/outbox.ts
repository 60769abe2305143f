import type { OutboxLink } from '../../module/outbox-link.js';
import type { Runtime } from '../../module/runtime.js';
import type { Write } from '../../store/relayed.js';
import { backoffMs } from '../../timers/backoff.js';
import { systemClock } from '../../timers/clock.js';
import { Condition } from '../../timers/condition.js';
import { within } from '../../timers/within.js';
import { DelayQueueError } from '../../values/errors.js';
import { errorText } from '../../values/log.js';
import { Database } from './postgres/database.js';
import type { Fields } from './postgres/rows.js';
import { Table } from './postgres/table.js';
import { Candidate } from './relay/candidate.js';
import { refusalText } from './relay/relay.js';
import type { OutboxSettings } from './settings.js';
import { type OutboxTransaction, withoutSecrets } from './transactions.js';
import { WakeUps } from './wake-ups.js';

export const DEFAULT_FLUSH_MS = 30_000;
const FLUSH_PAUSE_MS = { first: 2, most: 100 };
/** A takeover is done by then. */
const STUCK_MS = 15_000;
/** An old row may have been committed just now, so the relay gets this long to take it. */
const HEALTH_PATIENCE_MS = 1000;
const MAX_CLOSE_MS = 1000;
const QUIET_MS = 60_000;

/** The parts of one app's outbox, wired together. Making them opens no socket and sets no timer. */
export class Outbox implements OutboxLink {
  relayedRows = 0;
  private readonly database: Database;
  private readonly table: Table;
  private readonly candidate: Candidate | undefined;
  private readonly wakeUps: WakeUps | undefined;
  private readonly warnedAtMs = new Map<string, number>();
  private readonly closing = new Condition(systemClock);
  private isNotifying = false;

  constructor(
    readonly runtime: Runtime,
    private readonly settings: OutboxSettings,
  ) {
    const { backend, clock, isUnderTest } = runtime;
    const { postgres, relay, notify, recheckMs } = settings;
    this.database = new Database(postgres, () => this.candidate?.relay?.wake());
    const testClock = isUnderTest ? clock : undefined;
    this.table = new Table(this.database, settings, runtime.settings.prefix, testClock);
    const context = {
      ...{ table: this.table, store: backend.queue, clock, recheckMs, warn: this.warn },
      relayed: (rows: number) => void (this.relayedRows += rows),
    };
    this.candidate = relay ? new Candidate(context, notify) : undefined;
    this.wakeUps = notify ? new WakeUps(() => this.wakeRelay(), recheckMs) : undefined;
  }

  async open(): Promise<void> {
    await this.table.open();
    await this.candidate?.ask();
  }

  /** Makes its one query at once, so that nothing which the app sends later can get ahead of it. */
  async write(
    tx: OutboxTransaction,
    topic: string,
    kind: Write['kind'],
    writes: readonly Fields[],
  ): Promise<void> {
    const notifies = this.wakeUps?.noteWrite() ?? false;
    const { text, values, secrets } = this.table.inserting(topic, kind, writes, notifies);
    try {
      await tx.query(text, values);
    } catch (error) {
      throw withoutSecrets(error, secrets);
    }
  }

  async flush(timeoutMs: number): Promise<void> {
    const failure = await this.tryFlush(timeoutMs);
    if (!failure) return;
    throw new DelayQueueError(
      'NOT_FLUSHED',
      `The outbox was not flushed within ${timeoutMs} ms. Its rows are kept. ${failure}`,
    );
  }

  async catchUp(): Promise<void> {
    if (this.candidate) await this.flush(DEFAULT_FLUSH_MS);
  }

  backlog() {
    return this.table.backlog();
  }

  async problems(): Promise<string[]> {
    const timeoutMs = this.runtime.settings.commandTimeoutMs;
    const found = this.findProblem(timeoutMs).then(
      (text) => (text ? [text] : []),
      (error) => [errorText(error)],
    );
    return (await within(timeoutMs, found)) ?? [SILENT];
  }

  async close(graceMs: number): Promise<void> {
    this.closing.check();
    this.wakeUps?.close();
    if (this.candidate) await within(Math.min(graceMs / 2, MAX_CLOSE_MS), this.candidate.close());
    await this.database.close();
  }

  private async findProblem(timeoutMs: number): Promise<string | undefined> {
    const oldest = await this.table.oldest();
    const known = (oldest && (await this.someRefusal())) ?? this.candidate?.failure;
    const { notify, recheckMs } = this.settings;
    if (known || !oldest || oldest.ageMs < STUCK_MS + (notify ? 0 : recheckMs)) return known;
    const failure = await this.tryFlush(Math.min(HEALTH_PATIENCE_MS, timeoutMs / 2), oldest.seq);
    return (
      failure && `The outbox has a row from ${Math.round(oldest.ageMs / 1000)} s ago. ${failure}`
    );
  }

  private async someRefusal(): Promise<string | undefined> {
    const row = await this.table.someRefusal();
    return row && refusalText(row, row.refusal);
  }

  /** Resolves to why rows up to `lastSeq`, by default all that are committed, are still there. */
  private async tryFlush(timeoutMs: number, lastSeq?: number): Promise<string | undefined> {
    const { table, candidate } = this;
    let failure = SILENT;
    let isTooLate = false;
    const isFlushed = async (looks: number) => {
      lastSeq ??= await table.lastSeq();
      if (lastSeq === 0 || ((await table.oldest())?.seq ?? Infinity) > lastSeq) return true;
      if (looks === 1) {
        await candidate?.ask();
        candidate?.relay?.hurry();
        this.wakeRelay();
      }
      failure = (await this.someRefusal()) ?? candidate?.failure ?? BEHIND;
      return false;
    };
    const keepLooking = async () => {
      for (let looks = 1; !isTooLate; looks++) {
        this.runtime.assertOpen();
        if (await isFlushed(looks).catch((error) => void (failure = errorText(error)))) return true;
        const pauseMs = backoffMs(looks, FLUSH_PAUSE_MS.first, FLUSH_PAUSE_MS.most);
        await this.closing.until(() => this.runtime.isClosed, performance.now() + pauseMs);
      }
    };
    const isDone = await within(timeoutMs, keepLooking());
    isTooLate = true;
    return isDone ? undefined : failure;
  }

  private wakeRelay(): void {
    const relay = this.candidate?.relay;
    if (relay) return relay.wake();
    if (!this.settings.notify || this.isNotifying) return;
    this.isNotifying = true;
    // After a failure, the relay's `recheck` finds the rows.
    const done = () => (this.isNotifying = false);
    this.table.notify().then(done, done);
  }

  private readonly warn = (subject: string, text: string): void => {
    if (performance.now() - (this.warnedAtMs.get(subject) ?? -Infinity) < QUIET_MS) return;
    this.warnedAtMs.set(subject, performance.now());
    this.runtime.log.warn(text);
  };
}

const SILENT = "The outbox's PostgreSQL has not answered.";
const BEHIND =
  'Either the relay is behind or cannot reach the store, or no process has `relay` on.';
