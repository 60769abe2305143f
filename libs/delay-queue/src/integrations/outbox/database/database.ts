import { type Clock, systemClock } from '../../../timers/clock.js';
import { ServerClock } from '../../../timers/server-clock.js';
import type { Connection } from './connection.js';
import type { Dialect, Phrases, Result, Tables } from './dialect.js';

/**
 * The outbox's tables, as one prefix sees them. Its statements have their values written in, which are
 * never payloads.
 */
export class Database {
  readonly sql: Phrases;
  /** These three are SQL. */
  readonly nowUs: string;
  readonly prefix: string;
  readonly isOurs: string;
  private readonly clock = new ServerClock(systemClock, () => {});

  constructor(
    readonly dialect: Dialect,
    readonly connection: Connection,
    readonly tables: Tables,
    readonly prefixText: string,
    readonly testClock: Clock | undefined,
  ) {
    const sql = (this.sql = dialect.sql);
    this.nowUs = sql.micros(sql.time(0));
    this.prefix = sql.text(prefixText);
    this.isOurs = `prefix = ${this.prefix}`;
  }

  /** A column `now_us` improves the estimate of the database's clock. */
  async run<Row>(statement: string): Promise<Result<Row>> {
    const result = await this.connection.query<Row & { now_us?: string }>(statement);
    const nowUs = result.rows.at(-1)?.now_us;
    if (nowUs) this.clock.observe(Number(nowUs), result.sentAtMs);
    return result;
  }

  async first<Row>(statement: string): Promise<Row | undefined> {
    return (await this.run<Row>(statement)).rows[0];
  }

  async changes(statement: string): Promise<boolean> {
    return (await this.run(statement)).count > 0;
  }

  async place(): Promise<string> {
    return (await this.first<{ place: string }>(`SELECT ${this.sql.place} AS place`))!.place;
  }

  /** Monotonic. */
  readonly timeOfCall = (calledAtUs: number, testMs: number | undefined): number =>
    (this.testClock && testMs) ?? this.clock.toMonotonicMs(calledAtUs);

  /** On the database's clock, since the app's may be wrong. The test clock's two times are one. */
  readonly toEpochMs = (monotonicMs: number): number =>
    this.testClock ? monotonicMs : this.clock.toServerMs(monotonicMs);

  /** Under the test clock, the time by which ids expire. */
  get testNowUs(): number | undefined {
    return this.testClock && Math.floor(this.testClock.epochMs() * 1000);
  }
}
