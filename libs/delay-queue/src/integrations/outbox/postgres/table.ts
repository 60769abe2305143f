import { createHash } from 'node:crypto';
import type { OutboxBacklog } from '../../../module/outbox-link.js';
import type { Write } from '../../../store/relayed.js';
import { type Clock, systemClock } from '../../../timers/clock.js';
import { ServerClock } from '../../../timers/server-clock.js';
import { InvalidArgumentError } from '../../../values/errors.js';
import { uniqueId } from '../../../values/id.js';
import type { Database } from './database.js';
import { findTables } from './find-tables.js';
import { type Columns, type Fields, type Row, toRow, toValues } from './rows.js';
import * as sql from './sql.js';

/** One statement carries a whole list, and its text must fit in a string. */
const MAX_LIST_BYTES = 256 * 1024 * 1024;

export interface TableSettings {
  readonly table: sql.TableName;
  readonly createTable: boolean;
  readonly notify: boolean;
}

/** A process's time as the relay. */
export interface Term {
  readonly source: string;
  readonly epoch: number;
}

export interface Batch {
  readonly rows: readonly Row[];
  /** There may be more. */
  readonly isFull: boolean;
}

/** How much of a batch these take, by their number or their size. */
export const batchesIn = (rows: readonly Row[]) =>
  Math.max(
    rows.length / sql.BATCH.rows,
    rows.reduce((sum, { bytes }) => sum + bytes, 0) / sql.BATCH.bytes,
  );

/** The outbox's rows of one prefix. A change that takes a term resolves to whether that still runs. */
export class Table {
  private statements: sql.Statements;
  private readonly channel: string;
  private readonly databaseClock = new ServerClock(systemClock, () => {});

  constructor(
    private readonly database: Database,
    private readonly settings: TableSettings,
    private readonly prefix: string,
    private readonly testClock: Clock | undefined,
  ) {
    this.statements = sql.statementsFor(settings.table);
    this.channel = `delay_queue_${createHash('sha256').update(prefix).digest('hex').slice(0, 16)}`;
  }

  async open(): Promise<void> {
    const { table, createTable } = this.settings;
    this.statements = sql.statementsFor(await findTables(this.database, table, createTable));
  }

  /** The one statement that stores these writes, and the values that are secret. */
  inserting(topic: string, kind: Write['kind'], writes: readonly Fields[], notifies: boolean) {
    const testMs = this.testClock?.epochMs();
    let bytes = 0;
    const items = writes.map((write) => {
      const values = toValues(write, testMs);
      bytes += values[0].length + values[1].length + (values[2]?.length ?? 0);
      if (bytes <= MAX_LIST_BYTES) return values;
      throw new InvalidArgumentError(
        'One call can write 256 MiB to the outbox, with payloads in base64. Split it into several.',
      );
    });
    const isOne = items.length === 1;
    const insert = isOne ? this.statements.insertOne : this.statements.insertMany;
    const rest = isOne ? items[0]! : [JSON.stringify(items)];
    return {
      text: notifies ? sql.notifyingAfter(insert, this.channel) : insert,
      values: [this.prefix, topic, kind, ...rest],
      secrets: isOne ? rest.slice(1) : rest,
    };
  }

  async notify(): Promise<void> {
    await this.database.query(sql.notifying(this.channel));
  }

  async listen(isOn: boolean): Promise<void> {
    this.database.greeting = isOn ? sql.listening(this.channel) : undefined;
    await this.database.query(this.database.greeting ?? sql.notListening(this.channel));
  }

  /** Resolves to nothing while another process is the relay. */
  async beginTerm(): Promise<Term | undefined> {
    // Behind a pooler, a connection's end says nothing of its process.
    const [term] = await this.run<Term>('beginTerm', this.settings.notify, uniqueId());
    return term && { source: term.source, epoch: Number(term.epoch) };
  }

  renewTerm({ epoch }: Term): Promise<boolean> {
    return this.change('renewTerm', this.settings.notify, epoch);
  }

  async endTerm({ epoch }: Term): Promise<void> {
    await this.run('endTerm', epoch);
  }

  /** The oldest rows that have not been refused. */
  readFresh({ epoch }: Term, exceptTopics: string[]): Promise<Batch> {
    return this.read('readFresh', epoch, exceptTopics);
  }

  readRefused({ epoch }: Term, topic: string, afterSeq: number): Promise<Batch> {
    return this.read('readRefused', epoch, topic, afterSeq);
  }

  async refusedTopics(): Promise<string[]> {
    return (await this.run<{ topic: string }>('refusedTopics')).map(({ topic }) => topic);
  }

  remove({ epoch }: Term, keys: string[]): Promise<boolean> {
    const parts = keys.map((key) => key.split('.').map(Number));
    const [seqs, times] = [0, 1].map((at) => parts.map((part) => part[at]));
    return this.change('remove', epoch, seqs, times);
  }

  refuse({ epoch }: Term, rows: readonly Row[], reason: string): Promise<boolean> {
    return this.change('refuse', epoch, seqsOf(rows), reason);
  }

  /** Removes `rows`, and the refused ones that come before each of `cancels` on its id. */
  discard({ epoch }: Term, rows: readonly Row[], cancels: readonly Row[]): Promise<boolean> {
    const before = [cancels.map(({ id }) => id), seqsOf(cancels)];
    return this.change('discard', epoch, seqsOf(rows), cancels[0]!.topic, ...before);
  }

  /** 0 if there is no row. */
  async lastSeq(): Promise<number> {
    return Number((await this.run<{ seq: string | null }>('lastSeq'))[0]!.seq);
  }

  async oldest(): Promise<{ seq: number; ageMs: number } | undefined> {
    const [row] = await this.run<{ seq: string; ageMs: string }>('oldest');
    return row && { seq: Number(row.seq), ageMs: Number(row.ageMs) };
  }

  async someRefusal() {
    return (await this.run<{ topic: string; id: string; refusal: string }>('someRefusal'))[0];
  }

  async backlog(): Promise<OutboxBacklog> {
    const { rows, ageMs } = (await this.run<{ rows: string; ageMs: string | null }>('backlog'))[0]!;
    return { rows: Number(rows), oldestAgeMs: Math.max(0, Math.floor(Number(ageMs))) };
  }

  /** Such a statement returns a row only while its term runs. */
  private async change(name: keyof sql.Statements, ...values: unknown[]): Promise<boolean> {
    return (await this.run(name, ...values)).length > 0;
  }

  private async read(name: 'readFresh' | 'readRefused', ...values: unknown[]): Promise<Batch> {
    const found = await this.run<Columns>(name, ...values);
    const rows = found.map((columns) => toRow(columns, this.timeOfCall));
    return { rows, isFull: batchesIn(rows) >= 1 };
  }

  private readonly timeOfCall = (calledAtUs: number, testMs: number | undefined) => {
    const realMs = this.databaseClock.toMonotonicMs(calledAtUs);
    if (!this.testClock) return realMs;
    return testMs ?? this.testClock.monotonicMs() - (performance.now() - realMs);
  };

  private async run<Result>(name: keyof sql.Statements, ...values: unknown[]): Promise<Result[]> {
    const { rows, sentAtMs } = await this.database.query<Result & { nowUs?: string }>(
      this.statements[name],
      [this.prefix, ...values],
    );
    const nowUs = rows.at(-1)?.nowUs;
    if (nowUs) this.databaseClock.observe(Number(nowUs), sentAtMs);
    return rows;
  }
}

const seqsOf = (rows: readonly Row[]) => rows.map(({ seq }) => seq);
