import type { Socket } from 'node:net';
import type mysql from 'mysql2';
import type { ConnectionOptions, QueryError, ResultSetHeader } from 'mysql2';
import { clearTimeout, setTimeout } from '../../../timers/real.js';
import { InvalidArgumentError } from '../../../values/errors.js';
import {
  type Dialect,
  type Guard,
  type Link,
  missingDriver,
  type Query,
  type Result,
  type Tables,
  TIMEOUT_MS,
  type Work,
} from '../database/dialect.js';
import type { TableSettings } from '../database/names.js';
import { callOf, lockOf, phrases, writing } from './sql.js';
import { findTables } from './tables.js';

const READ_ONLY = [1290, 1792, 1836];
/** The server gives up on a lock first, since it would not notice a closed connection while it waits. */
const GREETING = [
  'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
  'SET autocommit = 1, sql_safe_updates = 0, lock_wait_timeout = 5, innodb_lock_wait_timeout = 5',
];
const PLAIN_ROWS = { rowsAsArray: false, nestTables: false, namedPlaceholders: false };
/** Room for the quotes and commas around a statement's values. */
const MARGIN_BYTES = 1024;

/** Kept, since Jest refuses an import while concurrent tests overlap. */
let loaded: typeof mysql | undefined;

export async function importDriver() {
  try {
    return (loaded ??= (await import('mysql2')).default);
  } catch (error) {
    throw missingDriver('mysql', 'mysql2', error);
  }
}

export class Mysql implements Dialect {
  readonly name = 'MySQL';
  readonly sql = phrases;
  readonly canNotify = false;
  /** Some clusters have no such locks. */
  readonly backend = `CASE WHEN IS_USED_LOCK(${lockOf('CONNECTION_ID()')}) THEN CONNECTION_ID() END`;
  private call!: string;
  private maxPacketBytes = Infinity;

  constructor(
    private readonly options: ConnectionOptions,
    private readonly settings: TableSettings,
  ) {}

  async load() {
    const driver = await importDriver();
    return (lost: (error: unknown) => void): Link => {
      const connection = driver.createConnection({ ...this.options }).on('error', lost);
      const { host, port, socketPath, connectTimeout = 0 } = connection.config;
      const query = <Row>(sql: string) =>
        new Promise<Result<Row>>((resolve, reject) => {
          const limitMs = TIMEOUT_MS + (connection.threadId ? 0 : connectTimeout);
          // The driver's own timer would outlive a destroyed connection, and keep the process running.
          // `within` would fire when a test moves its fake timers.
          const timer = setTimeout(() => reject(new Error('Query read timeout')), limitMs);
          connection.query({ sql, ...PLAIN_ROWS }, (error, result) => {
            clearTimeout(timer);
            if (error) reject(error);
            else if (Array.isArray(result)) resolve({ rows: result as Row[], count: 0 });
            else resolve({ rows: [], count: (result as ResultSetHeader).affectedRows });
          });
        });
      return {
        address: socketPath ?? `${host}:${port}`,
        ready: this.greet(query),
        query,
        isUnfitAfter(error) {
          const { sqlState, fatal, errno = 0 } = error as QueryError;
          return fatal || !sqlState || READ_ONLY.includes(errno);
        },
        // The driver's own `destroy` would wait for a server that has frozen, and fail no statement.
        destroy: () =>
          void (connection as unknown as { stream: Socket }).stream.destroy(
            new Error('It was closed.'),
          ),
      };
    };
  }

  async findTables(query: Query): Promise<Tables> {
    const tables = await findTables(query, this.settings);
    this.call = callOf(tables.name);
    return tables;
  }

  writing(work: Work, guard: Guard) {
    const statement = writing(this.call, work, guard);
    const bytes = statement.values.reduce((sum, value) => sum + (value?.length ?? 0), MARGIN_BYTES);
    if (bytes <= this.maxPacketBytes) return statement;
    throw new InvalidArgumentError(
      `The call takes ${bytes} bytes, with payloads in base64, and the server's max_allowed_packet is ` +
        `${this.maxPacketBytes}. Split it into several.`,
    );
  }

  private async greet(query: Query): Promise<void> {
    for (const statement of GREETING) await query(statement);
    await query(`DO GET_LOCK(${lockOf('CONNECTION_ID()')}, 0)`).catch(() => {});
    const { rows } = await query<{ bytes: string }>('SELECT @@max_allowed_packet AS bytes');
    this.maxPacketBytes = Number(rows[0]!.bytes);
  }
}
