import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import { startApp } from './app.js';

export const START = '2030-01-01T00:00:00.000Z';

/** Boots an app on the virtual clock. `closeApps` closes it. */
export async function startVirtualApp(
  providers = [],
  { options = { shutdownTimeout: 50 }, controllers = [], modules = [], ...testOptions } = {},
) {
  const override = (builder) => withTestQueue(builder, { now: START, ...testOptions });
  const started = await startApp(options, providers, { imports: modules, controllers, override });
  const tester = started.app.get(DelayQueueTester);
  const startMs = tester.now().getTime();
  return { ...started, tester, elapsedMs: () => tester.now().getTime() - startMs };
}
