import type { OutboxLink } from '../../module/outbox-link.js';
import type { Runtime } from '../../module/runtime.js';
import type { Waiter } from '../../queue/waiting/waiter.js';
import type { Write } from '../../store/relayed.js';
import { inCleanScope } from '../../timers/clean-scope.js';
import { within } from '../../timers/within.js';
import { DelayQueueError, StoreUnavailableError } from '../../values/errors.js';
import { uniqueId } from '../../values/id.js';
import { Connection } from './database/connection.js';
import { Database } from './database/database.js';
import type { Dialect } from './database/dialect.js';
import type { Fields, Row } from './database/rows.js';
import { Table } from './database/table.js';
import { Pairing } from './pairing.js';
import { Progress } from './progress.js';
import { Candidate } from './relay/candidate.js';
import type { OutboxSettings } from './settings.js';
import { WakeUps } from './wake-ups.js';
import type { Transaction } from './writing/transactions.js';
import { Writer } from './writing/writer.js';

export const DEFAULT_FLUSH_MS = 30_000;
const HEAD_START_MS = 5000;
/** With `startWithoutRedis`, the boot waits this long to see whether Redis is there after all. */
const REDIS_PATIENCE_MS = 500;
const MAX_CLOSE_MS = 1000;
const QUIET_MS = 60_000;

/** What there is once the tables have been found. */
interface Parts {
  readonly table: Table;
  readonly writer: Writer;
  readonly progress: Progress;
  readonly candidate: Candidate | undefined;
  /** A test has its rows to itself. */
  readonly pairing: Pairing | undefined;
}

/** The parts of one app's outbox, wired together. Making it opens no socket and sets no timer. */
export class Outbox implements OutboxLink {
  relayedRows = 0;
  private readonly prefix: string;
  private readonly dialect: Dialect;
  private readonly connection: Connection;
  private readonly wakeUps: WakeUps;
  private readonly warnedAtMs = new Map<string, number>();
  /** Those of `flushFor`, which the test clock must not run ahead of. */
  private readonly flushes = new Set<Promise<unknown>>();
  private opening: Promise<Parts> | undefined;
  private parts: Parts | undefined;

  constructor(
    readonly runtime: Runtime,
    private readonly settings: OutboxSettings,
  ) {
    const { prefix } = runtime.settings;
    this.prefix = runtime.isUnderTest ? `${prefix} test ${uniqueId()}` : prefix;
    this.dialect = settings.dialectFor(this.prefix);
    // It may have missed a notification.
    this.connection = new Connection(this.dialect, () => this.parts?.candidate?.relay?.wake());
    this.wakeUps = new WakeUps((news) =>
      runtime.consumers.headStart.watch(runtime.backend.outbox.ring(news)),
    );
  }

  async open(): Promise<void> {
    const { candidate, progress } = await this.opened();
    await candidate?.ask();
    if (this.runtime.isUnderTest) return;
    const { consumers, events } = this.runtime;
    consumers.headStart.catchUp = async () => {
      if (candidate) candidate.notBeforeMs = 0;
      const failure = await progress.flush(HEAD_START_MS).catch(() => {});
      if (failure)
        this.warn('behind', `Messages start before the outbox has caught up. ${failure}`);
    };
    events.on('storeUp', () => consumers.headStart.begin());
    consumers.headStart.begin();
  }

  /** Sends its first statement at once, so that nothing which the app sends later can get ahead of it. */
  async write(
    tx: Transaction,
    topic: string,
    kind: Write['kind'],
    writes: readonly Fields[],
  ): Promise<void> {
    const { writer, pairing } = this.parts ?? (await this.opened());
    if (pairing?.conflict) throw pairing.conflict;
    // Under the test clock, each step flushes.
    const notifies = !this.runtime.isUnderTest && this.wakeUps.noteWrite(this.dialect.canNotify);
    await writer.write(tx, topic, kind, writes, notifies);
  }

  async remember(tx: Transaction, id: string, ttlMs: number): Promise<boolean> {
    return (this.parts ?? (await this.opened())).writer.remember(tx, id, ttlMs);
  }

  async flush(timeoutMs: number): Promise<void> {
    const failure = await (await this.opened()).progress.flush(timeoutMs);
    if (!failure) return;
    throw new DelayQueueError(
      'NOT_FLUSHED',
      `The outbox was not flushed within ${timeoutMs} ms. Its rows are kept. ${failure}`,
    );
  }

  flushFor(waiter: Waiter): Promise<unknown> {
    const flushed = this.opened().then(({ progress }) => progress.awaitRows(waiter, waiter));
    this.flushes.add(flushed);
    return flushed.finally(() => this.flushes.delete(flushed));
  }

  async catchUp(): Promise<void> {
    if (!this.settings.relay) return;
    await this.flush(DEFAULT_FLUSH_MS);
    await Promise.allSettled(this.flushes);
  }

  async backlog() {
    return (await this.opened()).table.backlog();
  }

  async problems(): Promise<string[]> {
    const { pairing, progress } = await this.opened();
    return pairing?.conflict ? [pairing.conflict.message] : progress.problems();
  }

  async close(graceMs: number): Promise<void> {
    const { progress, candidate, pairing, table } = this.parts ?? {};
    progress?.closing.check();
    const parting = Promise.allSettled([candidate?.close(), pairing?.close()]);
    const leaving = parting.then(() => (this.runtime.isUnderTest ? table?.clear() : undefined));
    await within(Math.min(graceMs / 2, MAX_CLOSE_MS), leaving).catch(() => {});
    await this.connection.close();
  }

  /** A call can come before the boot's hook, as in a hybrid app. */
  private opened(): Promise<Parts> {
    return (this.opening ??= inCleanScope(() => this.makeParts()));
  }

  private async makeParts(): Promise<Parts> {
    const { runtime, dialect, connection, settings, warn, relayed } = this;
    const { backend, clock, isUnderTest } = runtime;
    await connection.open();
    const tables = await dialect.findTables(connection.query);
    const database = new Database(
      dialect,
      connection,
      tables,
      this.prefix,
      isUnderTest ? clock : undefined,
    );
    const table = new Table(database);
    const writer = new Writer(database, await database.place());

    const { recheckMs } = settings;
    const context = {
      table,
      backend,
      clock,
      recheckMs,
      warn,
      relayed,
      toEpochMs: database.toEpochMs,
      watch: runtime.consumers.headStart.watch,
    };
    const pairing = isUnderTest
      ? undefined
      : new Pairing(database, table, backend.outbox, () => void candidate?.ask());
    const hasRightStore = () => !pairing || !!pairing.mark;
    const candidate: Parts['candidate'] = settings.relay
      ? new Candidate(database, context, hasRightStore)
      : undefined;
    const progress = new Progress(runtime, table, candidate, dialect.name);
    const parts = (this.parts = { table, writer, progress, candidate, pairing });
    if (pairing) await this.pair(pairing);
    return parts;
  }

  private async pair(pairing: Pairing): Promise<void> {
    const { settings, backend } = this.runtime;
    if (!settings.startWithoutRedis) return pairing.check();
    const checked = pairing.check().catch((error) => {
      if (!(error instanceof StoreUnavailableError)) throw error;
    });
    checked.catch(() => {});
    const isThere = backend.outbox.hasMark('').then(
      () => true,
      () => false,
    );
    if (await within(REDIS_PATIENCE_MS, isThere)) await checked;
  }

  private readonly relayed = (topic: string, rows: readonly Row[]): void => {
    this.relayedRows += rows.length;
    const { instruments } = this.runtime.telemetry;
    const count = instruments && rows.filter(({ kind }) => kind === 'schedule').length;
    if (count) instruments.relayed(topic, count);
  };

  private readonly warn = (subject: string, text: string): void => {
    if (performance.now() - (this.warnedAtMs.get(subject) ?? -Infinity) < QUIET_MS) return;
    this.warnedAtMs.set(subject, performance.now());
    this.runtime.log.warn(text);
  };
}
