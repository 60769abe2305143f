import { InvalidArgumentError } from '../../values/errors.js';

/** A transaction's own handle: a `pg` client after BEGIN, or TypeORM's manager or query runner. */
export interface OutboxTransaction {
  /** Runs a statement with `$1`-style parameters inside the transaction. */
  query(text: string, values: (string | null)[]): PromiseLike<unknown>;
}

/** A handle of any library, read by its shape since none of them is a dependency. */
type Handle = Partial<Record<string, unknown>>;

const NOT_A_TRANSACTION =
  'which would commit the write by itself, whatever becomes of your transaction. Pass the handle ' +
  'that the transaction gives you.';

const isFunction = (value: unknown) => typeof value === 'function';

/** What a handle is, if it is known to be outside any transaction. */
function outsiderKind(handle: Handle): string | undefined {
  if (handle.idleCount !== undefined) return 'a pool';
  // Newer releases of `pg` can tell. While a query is on its way, it may be the BEGIN.
  const status = (handle as { getTransactionStatus?(): string }).getTransactionStatus?.();
  if (status === 'I' && handle.readyForQuery) return 'a client with no open transaction';
  if (isFunction(handle.createQueryRunner)) return 'a DataSource';
  if (handle.isTransactionActive === false) return 'a query runner with no open transaction';
  if (isFunction(handle.getRepository)) {
    const isInside = (handle.queryRunner as Handle | undefined)?.isTransactionActive;
    return isInside ? undefined : 'an entity manager with no open transaction';
  }
  const isRepository = isFunction(handle.createQueryBuilder) && handle.manager;
  return isRepository ? outsiderKind(handle.manager as Handle) : undefined;
}

export function readTransaction(value: unknown): OutboxTransaction {
  const handle = (value ?? {}) as Handle;
  if (!isFunction(handle.query)) {
    throw new InvalidArgumentError(
      "The first argument must be the transaction: a `pg` client, TypeORM's manager or query runner, " +
        'or what fromPrisma, fromDrizzle, fromKysely or fromKnex makes of theirs.',
    );
  }
  const kind = outsiderKind(handle);
  if (kind) throw new InvalidArgumentError(`\`tx\` is ${kind}, ${NOT_A_TRANSACTION}`);
  return value as OutboxTransaction;
}

function check(tx: unknown, library: string, method: string, isInside: (tx: Handle) => unknown) {
  const handle = (tx ?? {}) as Handle;
  if (!isFunction(handle[method])) {
    throw new InvalidArgumentError(`from${library} takes a transaction of ${library}'s.`);
  }
  if (!isInside(handle)) {
    throw new InvalidArgumentError(
      `from${library} was given the whole client, ${NOT_A_TRANSACTION}`,
    );
  }
}

/** Lets the outbox write in the `tx` of `prisma.$transaction(async (tx) => …)`. */
export function fromPrisma(tx: {
  $executeRawUnsafe(text: string, ...values: unknown[]): PromiseLike<unknown>;
}): OutboxTransaction {
  check(tx, 'Prisma', '$executeRawUnsafe', (handle) => !isFunction(handle.$disconnect));
  return { query: (text, values) => tx.$executeRawUnsafe(text, ...values) };
}

/**
 * Lets the outbox write in the `tx` of Drizzle's `db.transaction(async (tx) => …)`. A `tx` that has
 * ended cannot be recognised, and its write commits at once.
 */
export function fromDrizzle(tx: {
  execute(query: never): PromiseLike<unknown>;
}): OutboxTransaction {
  check(tx, 'Drizzle', 'execute', (handle) => isFunction(handle.rollback));
  // All that Drizzle asks of a query. Its `sql` tag would have to be imported.
  const built = (sql: string, params: unknown[]) => ({
    getSQL: () => ({ toQuery: () => ({ sql, params }) }),
  });
  return { query: (text, values) => tx.execute(built(text, values) as never) };
}

/**
 * Lets the outbox write in the `trx` of Kysely's `db.transaction().execute(async (trx) => …)`, or
 * of `startTransaction`.
 */
export function fromKysely(trx: {
  executeQuery(query: never): PromiseLike<unknown>;
}): OutboxTransaction {
  check(trx, 'Kysely', 'executeQuery', (handle) => handle.isTransaction);
  const compiled = (sql: string, parameters: unknown[]) => {
    const query = { kind: 'RawNode', sqlFragments: [sql], parameters: [] };
    return { sql, parameters, query, queryId: { queryId: 'outbox' } };
  };
  return { query: (text, values) => trx.executeQuery(compiled(text, values) as never) };
}

/** Lets the outbox write in the `trx` of `knex.transaction()`. */
export function fromKnex(trx: {
  raw(text: string, values: (string | null)[]): PromiseLike<unknown>;
}): OutboxTransaction {
  check(trx, 'Knex', 'raw', (handle) => handle.isTransaction);
  return { query: (text, values) => trx.raw(text.replace(/\$\d+/g, '?'), values) };
}

/** Where drivers keep a failed statement's values, and PostgreSQL the row that it refused. */
const VALUE_FIELDS = ['parameters', 'params', 'bindings', 'detail', 'where'];
const INNER_FIELDS = ['cause', 'driverError', 'meta', 'driverAdapterError'];
const MAX_DEPTH = 5;

/**
 * Takes payloads and context out of a driver's error. It stays the same object, since an app that
 * retries a serialization failure looks at its class and its code.
 */
export function withoutSecrets(error: unknown, secrets: (string | null)[], depth = 0): unknown {
  if (typeof error !== 'object' || error === null || depth > MAX_DEPTH) return error;
  const fields = error as Handle;
  for (const name of ['message', 'stack']) {
    const text = fields[name];
    if (typeof text !== 'string') continue;
    const hide = (rest: string, secret: string | null) =>
      secret ? rest.replaceAll(secret, '…') : rest;
    Reflect.set(error, name, secrets.reduce(hide, text));
  }
  for (const name of VALUE_FIELDS) Reflect.deleteProperty(error, name);
  for (const name of INNER_FIELDS) withoutSecrets(fields[name], secrets, depth + 1);
  return error;
}
