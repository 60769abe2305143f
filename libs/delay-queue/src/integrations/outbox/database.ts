import pg from 'pg';
import { DelayQueueError, InvalidArgumentError, QueueClosedError } from '../../values/errors.js';
import { errorText } from '../../values/log.js';

/** A connection that is silent for this long is replaced. */
const TIMEOUT_MS = 10_000;
/** Every column comes as text, whatever parsers the app has given `pg`. */
const AS_TEXT = { getTypeParser: () => (text: string) => text };

/** No error quotes the value, nor keeps a cause that does: it may hold a password. */
export function readPostgres(value: unknown): pg.ClientConfig {
  if (value == null || (typeof value === 'string' && !value.trim())) {
    throw new InvalidArgumentError('`postgres` is empty. Is its environment variable set?');
  }
  const isOptions = typeof value === 'object' && !Array.isArray(value);
  // `pg` would ignore `url`, and connect to localhost.
  if (typeof value !== 'string' && (!isOptions || 'query' in value || 'url' in value)) {
    throw new InvalidArgumentError(
      '`postgres` must be a URL or the options of a `pg` client, such as { connectionString, ssl }. ' +
        'The relay makes its own connection, so it takes no pool or client.',
    );
  }
  const given = (isOptions ? value : { connectionString: value }) as pg.ClientConfig;
  const url = given.connectionString?.trim();
  const config = {
    fallback_application_name: 'nestjs-delay-queue',
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
    ...given,
    // A pool's options hide it from copying.
    password: given.password,
    connectionString: url,
    types: AS_TEXT as pg.CustomTypesConfig,
  };
  if (url && !isSoundUrl(url)) throw new InvalidArgumentError(BAD_URL);
  try {
    new pg.Client(config);
  } catch (error) {
    const isFile = (error as NodeJS.ErrnoException).path !== undefined;
    throw new InvalidArgumentError(isFile ? `\`postgres\`: ${errorText(error)}` : BAD_URL);
  }
  return config;
}

/** `pg` reads almost any text as some address. A # / or ? in a password leaves its @ after the host. */
function isSoundUrl(url: string): boolean {
  const afterHost = /^(?:postgres|postgresql|pg):\/\/[^/?#]*(.*)/i.exec(url)?.[1];
  if (afterHost === undefined) return /^(\/|socket:)/.test(url);
  return !/#|^\/[^?]*@|^\?.*@/.test(afterHost);
}

const BAD_URL =
  '`postgres` must look like postgres://user:password@host:5432/database, without quotes. ' +
  'Percent-encode any # / ? in the password.';

/** The outbox's own connection failed, or PostgreSQL refused one of its statements. */
export class DatabaseError extends DelayQueueError {
  constructor(
    message: string,
    readonly sqlState?: string,
  ) {
    super('DATABASE_UNAVAILABLE', message);
  }
}

interface Session {
  readonly client: pg.Client;
  /** Settles when the last statement so far has. */
  tail: Promise<unknown>;
  /** Ends the wait for `connect`, which never settles if its client is ended meanwhile. */
  readonly abandon: () => void;
  error?: unknown;
}

/**
 * One connection, made when it is needed. Statements go one at a time, each as a transaction of its
 * own, so a process that freezes holds no lock.
 */
export class Database {
  /** Runs first on each new connection. */
  greeting: string | undefined;
  private session: Session | undefined;
  private isClosed = false;

  /** `alert` is called for a notification, and for a lost connection, which may have missed one. */
  constructor(
    private readonly config: pg.ClientConfig,
    private readonly alert: () => void,
  ) {}

  /** `sentAtMs` is monotonic. */
  query<Row>(text: string, values?: unknown[]): Promise<{ rows: Row[]; sentAtMs: number }> {
    if (this.isClosed) return Promise.reject(new QueueClosedError());
    const session = (this.session ??= this.connect());
    const result = session.tail.then(async () => {
      const sentAtMs = performance.now();
      try {
        if (session.error) throw session.error as Error;
        return { rows: (await session.client.query(text, values)).rows as Row[], sentAtMs };
      } catch (error) {
        // Any other error leaves the state of the connection in doubt.
        if ((error as pg.DatabaseError).severity !== 'ERROR') this.drop(session, error);
        throw this.isClosed ? new QueueClosedError() : failure(session, error);
      }
    });
    session.tail = result.catch(() => {});
    return result;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    if (this.session) this.drop(this.session, new QueueClosedError());
    // A destroyed socket is freed at the end of the loop's turn.
    await new Promise((resolve) => setTimeout(resolve, 1));
  }

  private connect(): Session {
    const client = new pg.Client(this.config);
    const greet = () => (this.greeting ? client.query(this.greeting) : undefined);
    const lose = (error: unknown) => {
      if (this.drop(session, error)) this.alert();
    };
    let abandon!: () => void;
    const abandoned = new Promise<void>((resolve) => (abandon = resolve));
    const tail = Promise.race([client.connect().then(greet), abandoned]).catch((error) =>
      this.drop(session, error),
    );
    const session: Session = { client, tail, abandon };
    client.on('error', lose).on('notification', this.alert);
    return session;
  }

  /** Fails the statements that wait for it. Returns false if that had been done. */
  private drop(session: Session, error: unknown): boolean {
    if (session !== this.session) return false;
    this.session = undefined;
    session.error = error;
    session.abandon();
    void session.client.end();
    // `end` alone would wait for a server that has frozen.
    session.client.connection.stream.destroy();
    return true;
  }
}

/** Of the driver's error only the message and the code are kept: the rest can hold rows and passwords. */
function failure({ client: { host, port } }: Session, error: unknown): DatabaseError {
  const { message, code } = error as pg.DatabaseError;
  const reason = (message || code || 'no reason given').replace(/\p{Cc}/gu, ' ');
  return new DatabaseError(
    `The outbox cannot use PostgreSQL at ${host}:${port} (${reason}).`,
    code,
  );
}
