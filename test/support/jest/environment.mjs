import { TestEnvironment } from 'jest-environment-node';

// A worker would otherwise go on after jest was killed. A 'disconnect' listener would not do:
// it keeps a worker alive that has finished.
if (process.connected) setInterval(() => process.connected || process.exit(1), 200).unref();

/** Ends what a test file has left running, as one that timed out does: see ../owned-process.mjs. */
export default class OwningEnvironment extends TestEnvironment {
  #cleanups = new Set();

  async setup() {
    await super.setup();
    this.global.afterTestFile = (cleanup) => this.#cleanups.add(cleanup);
  }

  async teardown() {
    for (const cleanup of this.#cleanups) await cleanup();
    await super.teardown();
  }
}
