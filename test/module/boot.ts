import { bootApp, closeApps } from '../support/app.js';

export { moduleOf } from '../support/decorate.mjs';

/** Returns a function that boots an app from any module metadata, and closes it after the test. */
export function useBoot() {
  afterEach(closeApps);
  return async (metadata) => (await bootApp(metadata)).app;
}
