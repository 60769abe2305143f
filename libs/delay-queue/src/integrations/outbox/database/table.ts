import type { OutboxBacklog } from '../../../module/outbox-link.js';
import type { Term } from '../../../store/relayed.js';
import type { Database } from './database.js';
import { type Columns, escapeId, isGroupSweep, KEY_TIME_RANGE, type Row, toRow } from './rows.js';

const BATCH = { rows: 1000, bytes: 8 * 1024 * 1024 };
/** A larger payload is fetched only once its row is known to fit the batch. */
const SMALL_BYTES = 8192;
const SURVEY = { pageRows: 10_000, mostRows: 250_000 };
const SWEEP_IDS = 1000;

const SIZE = 'octet_length(options) + coalesce(octet_length(payload), 0)';

export interface OneId {
  readonly topic: string;
  readonly id: string;
}

/** The outbox's rows, and the ids that it remembers. */
export class Table {
  private readonly ours: string;
  private readonly calledAtUs: string;

  constructor(private readonly database: Database) {
    this.ours = `${database.tables.rows} WHERE ${database.isOurs}`;
    this.calledAtUs = database.sql.micros('called_at');
  }

  /** The oldest rows. There may be more if it `isFull`. */
  async read(term: Term, exceptTopics: string[]): Promise<{ rows: Row[]; isFull: boolean }> {
    const { database } = this;
    const { payload, text } = database.sql;
    const which = exceptTopics[0] ? `topic NOT IN (${exceptTopics.map(text).join()})` : 'true';
    const small = `CASE WHEN ${SIZE} <= ${SMALL_BYTES} THEN ${payload} END AS payload`;
    const found = await this.select(term, small, which, BATCH.rows);
    let bytes = 0;
    const batch = found.filter(({ size }) => (bytes += Number(size)) - Number(size) < BATCH.bytes);
    const large = new Map(
      batch.filter(({ size }) => Number(size) > SMALL_BYTES).map((one) => [one.seq, one]),
    );
    if (large.size > 0) {
      const { rows } = await database.run<Columns>(
        `SELECT seq, ${payload} AS payload FROM ${this.ours} AND seq IN (${[...large.keys()].join()})`,
      );
      // Another relay has taken over, or the table was emptied.
      if (rows.length < large.size) return { rows: [], isFull: true };
      for (const row of rows) large.get(row.seq)!.payload = row.payload;
    }
    const rows = batch.map((columns) => toRow(columns, database.timeOfCall));
    return { rows, isFull: rows.length === BATCH.rows || bytes >= BATCH.bytes };
  }

  /**
   * The rows that cancel or move messages, however many others lie between. A `cancelAll` of a group comes
   * with the earlier rows whose outcome depends on what it would cancel, or else not at all.
   */
  async survey(term: Term): Promise<Row[]> {
    const rows = await this.selectMany(term, "kind IN ('cancel', 'cancelAll', 'reschedule')");
    const sweeps = rows.filter(isGroupSweep);
    if (sweeps.length === 0) return rows;
    const { text } = this.database.sql;
    const topics = [...new Set(sweeps.map(({ topic }) => text(topic)))].join();
    const dependent = await this.selectMany(
      term,
      `seq < ${sweeps.at(-1)!.seq} AND topic IN (${topics})
        AND (kind = 'repeat' OR options LIKE '%"keep":true%' OR options LIKE '%"maxWaitMs":%')`,
    );
    const knownTo = dependent.length < SURVEY.mostRows ? Infinity : dependent.at(-1)!.seq;
    return [...rows.filter((row) => row.seq < knownTo || !isGroupSweep(row)), ...dependent].sort(
      (a, b) => a.seq - b.seq,
    );
  }

  /** Resolves to whether the term still runs. A takeover waits for it. */
  async remove(term: Term, keys: string[]): Promise<boolean> {
    const { database } = this;
    const { deleteSome, shareLock } = database.sql;
    const part = (at: number) => keys.map((key) => String(Number(key.split('.')[at])));
    const hasDeleted = await database.changes(
      `/* relayed */ ${deleteSome(database.tables.rows, 'seq', part(0))} AND ${database.isOurs}
        AND ${this.calledAtUs} % ${KEY_TIME_RANGE} IN (${part(1).join()}) AND EXISTS (${this.running(term)} ${shareLock})`,
    );
    return hasDeleted || !!(await database.first(this.running(term)));
  }

  async refuse({ seq }: Row, reason: string): Promise<void> {
    const { tables, sql, isOurs } = this.database;
    await this.database.run(
      `UPDATE ${tables.rows} SET refusal = ${sql.text(reason)} WHERE ${isOurs} AND seq = ${seq}`,
    );
  }

  /** Removes some expired ids, and resolves to whether there may be more. */
  async sweep(): Promise<boolean> {
    const { database } = this;
    const { tables, sql, isOurs, nowUs, testNowUs } = database;
    if (!tables.seen) return false;
    // An id that a transaction holds is being renewed.
    const isExpired = `${isOurs} AND expires_us <= ${testNowUs ?? `(SELECT ${nowUs})`}`;
    const { rows } = await database.run<{ id: string }>(
      `SELECT id FROM ${tables.seen} WHERE ${isExpired} ORDER BY expires_us LIMIT ${SWEEP_IDS} FOR UPDATE SKIP LOCKED`,
    );
    if (rows.length === 0) return false;
    const ids = rows.map(({ id }) => id);
    const { count } = await database.run(
      `${sql.deleteSome(tables.seen, 'id', ids)} AND ${isExpired}`,
    );
    return count === SWEEP_IDS;
  }

  /** Removes all that the prefix has. */
  async clear(): Promise<void> {
    const { tables, isOurs } = this.database;
    for (const table of [tables.relay, tables.rows, tables.seen])
      if (table) await this.database.run(`DELETE FROM ${table} WHERE ${isOurs}`);
  }

  /** 0 if there is no row. */
  async lastSeq(only?: OneId): Promise<number> {
    const row = await this.database.first<Columns>(
      `SELECT seq FROM ${this.rowsOf(only)} ORDER BY seq DESC LIMIT 1`,
    );
    return Number(row?.seq ?? 0);
  }

  async oldest(only?: OneId): Promise<{ seq: number; ageMs: number } | undefined> {
    const row = await this.database.first<{ seq: string; age: string }>(
      `SELECT seq, ${this.database.nowUs} - ${this.calledAtUs} AS age FROM ${this.rowsOf(only)} ORDER BY seq LIMIT 1`,
    );
    return row && { seq: Number(row.seq), ageMs: Number(row.age) / 1000 };
  }

  someRefusal(): Promise<Record<'topic' | 'id' | 'refusal', string> | undefined> {
    return this.database.first(
      `SELECT topic, id, refusal FROM ${this.ours} AND refusal IS NOT NULL ORDER BY topic, id, seq LIMIT 1`,
    );
  }

  async backlog(): Promise<OutboxBacklog> {
    const { nowUs, sql } = this.database;
    const { total, age } = (await this.database.first<{ total: string; age: string | null }>(
      `SELECT count(*) AS total, ${nowUs} - ${sql.micros('min(called_at)')} AS age FROM ${this.ours}`,
    ))!;
    return { rows: Number(total), oldestAgeMs: Math.max(0, Math.floor(Number(age) / 1000)) };
  }

  private rowsOf(only: OneId | undefined): string {
    const { text } = this.database.sql;
    return only
      ? `${this.ours} AND topic = ${text(only.topic)} AND id = ${text(escapeId(only.id))}`
      : this.ours;
  }

  /** As many as a survey takes, without their payloads. */
  private async selectMany(term: Term, which: string): Promise<Row[]> {
    const rows: Row[] = [];
    for (let isFull = true; isFull && rows.length < SURVEY.mostRows;) {
      const next = `seq > ${rows.at(-1)?.seq ?? 0} AND ${which}`;
      const page = await this.select(term, 'NULL payload', next, SURVEY.pageRows);
      for (const columns of page) rows.push(toRow(columns, this.database.timeOfCall));
      isFull = page.length === SURVEY.pageRows;
    }
    return rows;
  }

  /** Gives rows only while the term runs. */
  private async select(
    term: Term,
    payload: string,
    which: string,
    limit: number,
  ): Promise<Columns[]> {
    const { rows } = await this.database.run<Columns>(
      `SELECT seq, topic, kind, id, options, ${payload}, refusal, ${SIZE} AS size,
        ${this.calledAtUs} AS called_us, (SELECT ${this.database.nowUs}) AS now_us
      FROM ${this.ours} AND ${which} AND EXISTS (${this.running(term)}) ORDER BY seq LIMIT ${limit}`,
    );
    return rows;
  }

  private running({ epoch }: Term): string {
    const { tables, isOurs } = this.database;
    return `SELECT 1 FROM ${tables.relay} WHERE ${isOurs} AND epoch = ${epoch}`;
  }
}
