// How an app in this folder talks to the test that started it: see ../app-process.mjs.

export const settings = JSON.parse(process.argv[2]);

/** Sends a report, and resolves once it has left this process. */
export const tell = (type, details) =>
  new Promise((resolve) => process.send({ type, ...details }, resolve));

/** Answers the test's calls to `commands`, which keeps this process alive, and reports 'ready'. */
export function serve(commands, details) {
  process.on('message', async ({ number, name, args }) => {
    try {
      await tell('answer', { number, value: await commands[name](...args) });
    } catch ({ code, outcome, message }) {
      await tell('answer', { number, error: { code, outcome, message } });
    }
  });
  return tell('ready', details);
}

/** Resolves to how long it took, and to the sockets and timers that outlived it. */
export async function closeAndInspect(app) {
  const startMs = performance.now();
  await app.close();
  const tookMs = performance.now() - startMs;
  // The timer that ended `close()` is listed until its callback returns.
  await new Promise(setImmediate);
  await new Promise(setImmediate);
  const left = process.getActiveResourcesInfo().filter((one) => /TCP|Connect|Timeout/.test(one));
  return { tookMs, left };
}
