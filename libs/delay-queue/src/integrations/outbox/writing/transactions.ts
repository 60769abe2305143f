// Each library's transaction, behind one method. They are read by their shapes, since none is a dependency.
import { InvalidArgumentError } from '../../../values/errors.js';

/** A transaction's own handle: a `pg` client or `mysql2` connection in one, or TypeORM's manager or query runner. */
export interface OutboxTransaction {
  /**
   * Runs a statement inside the transaction, and resolves to the driver's result. Parameters are `$1`
   * on PostgreSQL, and `?` on MySQL.
   */
  query(text: string, values: (string | null)[]): unknown;
}

type Values = (string | null)[];

/** `owner` is the same for all handles of one transaction, and perhaps for others too. */
export interface Transaction extends OutboxTransaction {
  readonly owner?: object;
}

export function readTransaction(value: unknown): Transaction {
  const handle = value as
    (Transaction & { promise?(): Transaction; queryRunner?: object }) | undefined;
  // Sequelize itself has a `query` of another kind.
  if (typeof handle?.query !== 'function' || 'queryInterface' in handle) {
    throw new InvalidArgumentError(
      "The first argument must be the transaction: a `pg` client, a `mysql2` connection, TypeORM's manager or " +
        'query runner, or what fromPrisma, fromDrizzle, fromKysely, fromKnex, fromSequelize or fromMikroOrm makes of theirs.',
    );
  }
  // `mysql2` has connections that take callbacks.
  const tx = handle.promise?.() ?? handle;
  return {
    owner: handle.owner ?? handle.queryRunner ?? handle,
    query: (text, values) => tx.query(text, values),
  };
}

/** Whether this is a `pg` client which the server last said is in a transaction, with nothing sent since. */
export function isIdleInTransaction(owner: object): boolean {
  const client = owner as Record<string, unknown> & {
    getTransactionStatus?(): string;
    _queryQueue?: unknown[];
  };
  const isIdle =
    client.readyForQuery === true && client._queryQueue?.length === 0 && !client.pipeline;
  return isIdle && client.getTransactionStatus?.() === 'T';
}

function wrap(
  owner: object,
  library: string,
  member: string,
  query: OutboxTransaction['query'],
): Transaction {
  if ((owner as Record<string, unknown> | undefined)?.[member]) return { owner, query };
  throw new InvalidArgumentError(`from${library} takes a transaction of ${library}'s.`);
}

/** For a library that takes `?` on every database. */
function withMarks(text: string, values: Values): [string, Values] {
  const places = [...text.matchAll(/\$(\d+)/g)].map(([, place]) => values[Number(place) - 1]!);
  return [text.replace(/\$\d+/g, '?'), places.length > 0 ? places : values];
}

/** Lets the outbox write in the `tx` of `prisma.$transaction(async (tx) => …)`. */
export function fromPrisma(tx: {
  $queryRawUnsafe(text: string, ...values: unknown[]): PromiseLike<unknown>;
}): OutboxTransaction {
  return wrap(tx, 'Prisma', '$queryRawUnsafe', (text, values) =>
    tx.$queryRawUnsafe(text, ...values),
  );
}

/** Lets the outbox write in the `tx` of Drizzle's `db.transaction(async (tx) => …)`. */
export function fromDrizzle(tx: {
  execute(query: never): PromiseLike<unknown>;
}): OutboxTransaction {
  // All that Drizzle asks of a query. Its `sql` tag would have to be imported.
  return wrap(tx, 'Drizzle', 'execute', (sql, params) =>
    tx.execute({ getSQL: () => ({ toQuery: () => ({ sql, params }) }) } as never),
  );
}

/**
 * Lets the outbox write in the `trx` of Kysely's `db.transaction().execute(async (trx) => …)`, or
 * of `startTransaction`.
 */
export function fromKysely(trx: {
  executeQuery(query: never): PromiseLike<unknown>;
}): OutboxTransaction {
  return wrap(trx, 'Kysely', 'executeQuery', (sql, parameters) => {
    const query = { kind: 'RawNode', sqlFragments: [sql], parameters: [] };
    return trx.executeQuery({ sql, parameters, query, queryId: { queryId: 'outbox' } } as never);
  });
}

/** Lets the outbox write in the `trx` of `knex.transaction()`. */
export function fromKnex(trx: {
  raw(text: string, values: (string | null)[]): PromiseLike<unknown>;
}): OutboxTransaction {
  return wrap(trx, 'Knex', 'raw', (text, values) => trx.raw(...withMarks(text, values)));
}

/** Lets the outbox write in the `transaction` of `sequelize.transaction(async (transaction) => …)`. */
export function fromSequelize(transaction: { commit(): PromiseLike<unknown> }): OutboxTransaction {
  return wrap(transaction, 'Sequelize', 'sequelize', (text, bind) => {
    const { sequelize } = transaction as unknown as {
      sequelize: { query(sql: string, options: object): unknown };
    };
    let marks = 0;
    const sql = text.replaceAll('?', () => `$${++marks}`);
    return sequelize.query(sql, {
      bind,
      transaction,
      raw: true,
      logging: false,
      retry: { max: 0 },
    });
  });
}

/** Lets the outbox write in the `em` of MikroORM's `em.transactional(async (em) => …)`, or after `em.begin()`. */
export function fromMikroOrm(em: { isInTransaction(): boolean }): OutboxTransaction {
  const manager = em as unknown as { execute(text: string, values: Values): unknown };
  return wrap(em, 'MikroOrm', 'execute', (text, values) =>
    manager.execute(...withMarks(text, values)),
  );
}
