import { DelayQueueDashboardModule } from 'nestjs-delay-queue/dashboard';
import { startHost } from '../support/host.js';

/** An app with an open dashboard. `at` gives the address of a page from the fields of its query. */
export async function startDashboard(options, { providers = [], ...dashboard } = {}) {
  const imports = [DelayQueueDashboardModule.forRoot({ guards: 'none', ...dashboard })];
  const host = await startHost(options, { imports, providers });
  return { ...host, at: (fields = {}) => `${host.url}/queues?${new URLSearchParams(fields)}` };
}
