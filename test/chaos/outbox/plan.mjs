// What the outbox run's processes and its checker agree on.

/** The consumers of the queue's own run handle these. */
export const TOPICS = ['plain', 'batch', 'quiet'];
/** Such a timer is still pending at the end, unless a later write has moved or removed it. */
export const FAR_MS = 3_600_000;

/**
 * The app's own. `writes` has the `n` of each outbox write on the id that has committed, each with a
 * space after it. `credits` has no key, so only the outbox keeps an event from being credited twice.
 */
export const TABLES = {
  orders: 'id varchar(64) PRIMARY KEY, writes text NOT NULL',
  credits: 'id varchar(64) NOT NULL',
};
