import type { Database } from './database.js';

/** How long a seat is held after its last renewal, and how often it is renewed. */
export const HOLD_SECONDS = 10;
export const PERIOD_MS = 2000;

/** Names the seat that says which store a prefix's rows belong to. No prefix has a space. */
export const storeSeatOf = (prefix: string) => `${prefix} store`;

export interface Seated {
  readonly source: string;
  readonly epoch: number;
  /** Its time has run out, its holder's connection has ended, or the clock has stepped back. */
  readonly isFree: boolean;
  /** On the database's clock. */
  readonly nowMs: number;
}

/** A row of the `_relay` table: something that processes hold for as long as they renew it. */
export class Seat {
  private readonly table: string;
  private readonly isThis: string;
  private readonly isFree: string;

  constructor(
    private readonly database: Database,
    private readonly name: string,
  ) {
    const { sql, tables } = database;
    this.table = tables.relay;
    this.isThis = `prefix = ${sql.text(name)}`;
    this.isFree = `(held_until NOT BETWEEN ${sql.time(0)} AND ${sql.time(HOLD_SECONDS)} OR ${sql.isBackendGone})`;
  }

  /** The statement that empties it, as people would type it. */
  get releaseSql(): string {
    return `DELETE FROM ${this.table} WHERE prefix = '${this.name.replaceAll("'", "''")}'`;
  }

  /** Makes the row if there is none, as a free one with this `source`. */
  async read(source: string): Promise<Seated> {
    const { database, table } = this;
    const { sql } = database;
    const row = await database.first<Record<'source' | 'epoch' | 'free' | 'now_us', string>>(
      `SELECT source, epoch, CASE WHEN ${this.isFree} THEN 1 ELSE 0 END AS free, ${database.nowUs} AS now_us
      FROM ${table} WHERE ${this.isThis}`,
    );
    if (row) {
      const nowMs = Math.floor(Number(row.now_us) / 1000);
      return { source: row.source, epoch: Number(row.epoch), isFree: row.free === '1', nowMs };
    }
    await database.run(
      `INSERT INTO ${table} (prefix, source, epoch, held_until)
      VALUES (${sql.text(this.name)}, ${sql.text(source)}, 0, ${sql.time(-HOLD_SECONDS)}) ${sql.orIgnore}`,
    );
    return this.read(source);
  }

  /** Resolves to false unless it is still free, and as it was read. */
  take(was: Seated, source: string, epoch: number, backend: string): Promise<boolean> {
    const { text } = this.database.sql;
    return this.change(
      `/* begin term */ source = ${text(source)}, epoch = ${epoch}, ${this.held(HOLD_SECONDS, backend)}`,
      `${this.isAs(was)} AND ${this.isFree}`,
    );
  }

  /** Holds it for `seconds` from now. Resolves to false unless it is as it was. */
  hold(was: Held, seconds: number, backend = 'NULL'): Promise<boolean> {
    return this.change(this.held(seconds, backend), this.isAs(was));
  }

  setEpoch(was: Held, epoch: number): Promise<boolean> {
    return this.change(`epoch = ${epoch}`, this.isAs(was));
  }

  private held(seconds: number, backend: string): string {
    return `held_until = ${this.database.sql.time(seconds)}, backend = ${backend}`;
  }

  private isAs({ source, epoch }: Held): string {
    const isSame = `source = ${this.database.sql.text(source)}`;
    return epoch === undefined ? isSame : `${isSame} AND epoch = ${epoch}`;
  }

  private change(changes: string, condition: string): Promise<boolean> {
    return this.database.changes(
      `UPDATE ${this.table} SET ${changes} WHERE ${this.isThis} AND ${condition}`,
    );
  }
}

type Held = { readonly source: string; readonly epoch?: number };
