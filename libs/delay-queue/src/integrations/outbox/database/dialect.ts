// All that differs between the two databases.
import { InvalidArgumentError } from '../../../values/errors.js';
import type { TableName } from './names.js';

/** Every column comes as text, but for MySQL's `payload`. */
export interface Result<Row> {
  readonly rows: Row[];
  /** How many rows it changed. */
  readonly count: number;
}

/** One connection of a driver's. Each statement is a READ COMMITTED transaction of its own. */
export interface Link {
  readonly address: string;
  readonly ready: Promise<unknown>;
  query(sql: string): Promise<Result<unknown>>;
  /** With no answer, its state is in doubt. One that is read-only may stay so for good. */
  isUnfitAfter(error: unknown): boolean;
  /** Does not wait for the server, which may have frozen. */
  destroy(error: unknown): void;
}

export type Query = <Row>(sql: string) => Promise<Result<Row>>;

/** The outbox's tables, as SQL. */
export interface Tables {
  readonly name: TableName;
  readonly rows: string;
  readonly relay: string;
  /** Absent if the installation is older than that table, and may not add it. */
  readonly seen?: string;
}

/** A row's `id`, and in base64 its `options` and `payload`. */
export type Values = [id: string, options: string, payload: string | null];

/** What a call wants written in the app's transaction. */
export type Work = { readonly prefix: string } & (
  | {
      readonly topic: string;
      readonly kind: string;
      readonly items: Values[];
      readonly notifies: boolean;
    }
  /** `nowUs` stands in for the database's clock. */
  | { readonly seenId: string; readonly ttlUs: number; readonly nowUs?: number }
);

/** What must hold for a statement to write. */
export interface Guard {
  /** The answer to `Phrases.place` on the outbox's own connection. */
  readonly place: string;
  /** It is the transaction that gave this ticket; or, if `true`, the driver vouches that there is one. */
  readonly ticket?: string | true;
}

/**
 * Goes through any driver, so each value is text. It gives one text: `written`; `known`, for an id that
 * is remembered already; or, if its guard has stopped it, a ticket and its place, with a space between.
 */
export interface Statement {
  readonly text: string;
  readonly values: (string | null)[];
}

/** The pieces of SQL that the shared statements are made with. */
export interface Phrases {
  readonly text: (value: string) => string;
  /** The time in so many seconds, as the tables keep times. */
  readonly time: (seconds: number) => string;
  readonly micros: (time: string) => string;
  readonly payload: string;
  /** Names this database and the run of its server. */
  readonly place: string;
  readonly shareLock: string;
  readonly orIgnore: string;
  /** Starts a DELETE, which goes on with AND. It waits for no row but those that it names. */
  readonly deleteSome: (table: string, column: 'seq' | 'id', values: string[]) => string;
  /** Whether the connection in the column `backend` has ended. */
  readonly isBackendGone: string;
}

export interface Dialect {
  readonly name: 'PostgreSQL' | 'MySQL';
  readonly sql: Phrases;
  /** SQL for what names the outbox's connection, or NULL if its end would say nothing of this process. */
  readonly backend: string;
  /** Whether a transaction can tell the relay of its commit. */
  readonly canNotify: boolean;
  /** Asks a transaction for a ticket, where a first write does not get through without one. */
  readonly askTicket?: Statement;
  /** Loads the driver, and resolves to what connects. `lost` is for an error outside any statement. */
  load(): Promise<(lost: (error: unknown) => void) => Link>;
  /** Creates them if it must and may. Their names have a schema, since a transaction may be in another. */
  findTables(query: Query): Promise<Tables>;
  /** Calls `notified` for each such commit, until it is called again without it. */
  listen?(query: Query, notified?: () => void): Promise<void>;
  /** For the tables that it has found. */
  writing(work: Work, guard: Guard): Statement;
}

/** A connection that is silent for this long is replaced. */
export const TIMEOUT_MS = 10_000;

export const missingDriver = (option: string, name: string, cause: unknown) =>
  Object.assign(
    new InvalidArgumentError(
      `\`${option}\` needs the package ${name}. Run \`npm install ${name}\`.`,
    ),
    { cause },
  );
