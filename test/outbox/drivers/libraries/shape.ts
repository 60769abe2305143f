/** Small, so that a connection which one transaction gives up goes straight to the next. */
export const POOL_SIZE = 2;

/** Runs `work`, and then `keep`, or `undo` if it throws. */
export async function settle(work, keep, undo) {
  try {
    const result = await work();
    await keep();
    return result;
  } catch (error) {
    await undo();
    throw error;
  }
}

export const savepointBy = (run) => async (tx, work) => {
  await run(tx, 'SAVEPOINT part');
  return settle(
    () => work(tx),
    () => run(tx, 'RELEASE SAVEPOINT part'),
    () => run(tx, 'ROLLBACK TO SAVEPOINT part'),
  );
};

/** mysql2 has no name for some of MariaDB's numbers. */
export const codeOf = (error) => error.errno ?? error.code;

export const PLAIN = {
  wrap: (tx) => tx,
  run: (tx, text) => tx.query(text),
  savepoint: (tx, work) => tx.transaction(work),
  codeOf,
};
