import { sleep } from '../../../timers/real.js';
import { DelayQueueError, QueueClosedError } from '../../../values/errors.js';
import type { Dialect, Link, Result } from './dialect.js';

/** The outbox's own connection failed, or the database refused one of its statements. */
export class DatabaseError extends DelayQueueError {
  constructor(
    message: string,
    /** PostgreSQL's SQLSTATE, or MySQL's name for the error. */
    readonly reason?: string,
  ) {
    super('DATABASE_UNAVAILABLE', message);
  }
}

interface Session {
  readonly link: Link;
  /** Settles when the last statement so far has. */
  tail: Promise<unknown>;
  /** Ends the wait for `ready`, which may never settle once its link is destroyed. */
  readonly abandon: () => void;
  error?: unknown;
}

/**
 * One connection, made when it is needed. Statements go one at a time, each as a transaction of its
 * own, so a process that freezes holds no lock.
 */
export class Connection {
  private connect!: Awaited<ReturnType<Dialect['load']>>;
  private session: Session | undefined;
  private last: Link | undefined;
  private isClosed = false;

  /** `lost` is called when a connection has ended by itself. */
  constructor(
    private readonly dialect: Dialect,
    private readonly lost: () => void,
  ) {}

  async open(): Promise<void> {
    this.connect = await this.dialect.load();
  }

  /** `sentAtMs` is monotonic. */
  readonly query = <Row>(sql: string): Promise<Result<Row> & { sentAtMs: number }> => {
    if (this.isClosed) return Promise.reject(new QueueClosedError());
    const session = (this.session ??= this.begin());
    const result = session.tail.then(async () => {
      const sentAtMs = performance.now();
      try {
        if (session.error) throw session.error as Error;
        return { ...((await session.link.query(sql)) as Result<Row>), sentAtMs };
      } catch (error) {
        if (session.link.isUnfitAfter(error)) this.drop(session, error);
        throw this.isClosed ? new QueueClosedError() : this.failure(session.link, error);
      }
    });
    session.tail = result.catch(() => {});
    return result;
  };

  async close(): Promise<void> {
    this.isClosed = true;
    if (this.session) this.drop(this.session, new QueueClosedError());
    this.last?.destroy(undefined);
    // A destroyed socket is freed at the end of the loop's turn.
    await sleep(1);
  }

  private begin(): Session {
    const link = this.connect((error) => this.drop(session, error) && this.lost());
    let abandon!: () => void;
    const abandoned = new Promise<void>((resolve) => (abandon = resolve));
    const tail = Promise.race([link.ready, abandoned]).catch((error) => this.drop(session, error));
    const session: Session = { link, tail, abandon };
    return session;
  }

  /** Fails the statements that wait for it. Returns false if that had been done. */
  private drop(session: Session, error: unknown): boolean {
    if (session !== this.session) return false;
    this.session = undefined;
    session.error = error;
    session.abandon();
    // It may still be cancelling its statement.
    this.last?.destroy(undefined);
    (this.last = session.link).destroy(error);
    return true;
  }

  /** Of the driver's error only the message and the code are kept: the rest can hold rows and passwords. */
  private failure({ address }: Link, error: unknown): DatabaseError {
    const { message, code } = error as NodeJS.ErrnoException;
    const text = (message || code || 'no reason given').replace(/\p{Cc}/gu, ' ');
    const advice = ADVICE.find(([cause]) => cause.test(text))?.[1] ?? '';
    return new DatabaseError(
      `The outbox cannot use ${this.dialect.name} at ${address} (${text}).${advice}`,
      code,
    );
  }
}

const ADVICE: [cause: RegExp, advice: string][] = [
  [
    /self.signed|unable to (verify|get)|certificate/i,
    ' For a private CA, give its certificate as `ssl: { ca }` beside the URL. To encrypt without ' +
      'checking it, give `ssl: { rejectUnauthorized: false }`.',
  ],
  [/does not support (SSL|secure)/, ' To connect without TLS, take `sslmode` and `ssl` out.'],
  [
    /row-level security/,
    " The relay would not see every row. Connect as the tables' owner or a role with BYPASSRLS, " +
      'or turn row-level security off for them.',
  ],
];
