/** An app's COMMIT, for a proxy to match. The outbox's own connection says READ COMMITTED. */
export const COMMIT = /COMMIT(?!TED)/;
