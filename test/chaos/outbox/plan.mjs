// What the outbox run's processes and its checker agree on.

/** The consumers of the queue's own run handle these. */
export const TOPICS = ['plain', 'batch', 'quiet'];
/** Such a timer is still pending at the end, unless a later write has moved or removed it. */
export const FAR_MS = 3_600_000;

/** The app's own table. `writes` lists the `n` of each outbox write on the id that has committed. */
export const ORDERS = {
  create: 'CREATE TABLE orders (id text PRIMARY KEY, writes integer[] NOT NULL)',
  /** It also locks the row, so a COMMIT that is still on its way cannot be overtaken. */
  write: `INSERT INTO orders SELECT unnest($1::text[]), $2::integer[]
    ON CONFLICT (id) DO UPDATE SET writes = orders.writes || excluded.writes`,
  awaitWriters: 'BEGIN; LOCK TABLE orders; COMMIT',
  read: 'SELECT id, writes FROM orders',
};
