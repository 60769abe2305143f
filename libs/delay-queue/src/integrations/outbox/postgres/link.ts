import type pg from 'pg';
import type { Link } from '../database/dialect.js';

/** What `pg` has for cancelling, and does not declare. */
interface Cancelling extends pg.Connection {
  connect(portOrPath: number | string, host?: string): void;
  cancel(processID: number, secretKey: number): void;
}

/**
 * These go with each statement, since behind a pooler the session is shared with the app.
 * Row-level security then fails a statement, where it would hide rows. The statistics are mostly those
 * of an empty table, with which the planner would scan and sort the whole backlog.
 */
const SETTINGS =
  'SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL row_security = off; SET LOCAL jit = off; ' +
  'SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; ';
const READ_ONLY = '25006';

export class PostgresLink implements Link {
  readonly address: string;
  readonly ready: Promise<void>;
  /** No pooler stands between. Behind one, LISTEN is accepted and delivers nothing. */
  isDirect = false;
  readonly client: pg.Client & Record<'processID' | 'secretKey', number>;
  private cancelling: Cancelling | undefined;

  /** `greeting` gives a statement to run first, if there is no pooler. */
  constructor(
    private readonly driver: typeof pg,
    private readonly config: pg.ClientConfig,
    greeting: () => string | undefined,
  ) {
    const client = (this.client = new driver.Client(config) as PostgresLink['client']);
    this.address = `${client.host}:${client.port}`;
    this.ready = client.connect().then(async () => {
      // A pooler makes up the process id that it tells its clients.
      const { rows } = await client.query<{ pid: string }>('SELECT pg_backend_pid() AS pid');
      this.isDirect = Number(rows[0]!.pid) === client.processID;
      const statement = this.isDirect && greeting();
      if (statement) await client.query(statement);
    });
  }

  async query(sql: string) {
    // `pg` 8.11 gives the client's own parsers to the first statement alone.
    const query = { text: SETTINGS + sql, types: this.config.types };
    const results = (await this.client.query(query)) as unknown as pg.QueryResult[];
    const { rows, rowCount } = results.at(-1)!;
    return { rows, count: rowCount ?? 0 };
  }

  isUnfitAfter(error: unknown): boolean {
    const { severity, code } = error as pg.DatabaseError;
    return severity !== 'ERROR' || code === READ_ONLY;
  }

  destroy(error: unknown): void {
    const { client } = this;
    this.cancelling?.stream.destroy();
    if (!error) return;
    void client.end();
    // `end` alone would wait for a server that has frozen.
    client.connection.stream.destroy();
    if (/timeout/.test((error as Error).message) && client.processID) this.cancelStatement();
  }

  /** A server that waits for a lock does not notice a closed connection, so each timeout would leak one. */
  private cancelStatement(): void {
    const { host, port, processID, secretKey } = this.client;
    const connection = (this.cancelling = new this.driver.Connection() as Cancelling);
    connection.on('error', () => {}).on('connect', () => connection.cancel(processID, secretKey));
    if (host.startsWith('/')) connection.connect(`${host}/.s.PGSQL.${port}`);
    else connection.connect(port, host);
  }
}
