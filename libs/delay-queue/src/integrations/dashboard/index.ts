export { DelayQueueDashboardModule } from './delay-queue-dashboard.module.js';
export type {
  DelayQueueDashboardAsyncOptions,
  DelayQueueDashboardOptions,
  DelayQueueDashboardOptionsFactory,
} from './options.js';
