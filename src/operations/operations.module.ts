import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { DelayQueueDashboardModule } from 'nestjs-delay-queue/dashboard';
import { DelayQueueTelemetryModule } from 'nestjs-delay-queue/opentelemetry';
import { DelayQueueHealthIndicator } from 'nestjs-delay-queue/terminus';
import { LoopbackOnlyGuard } from './loopback-only.guard.js';
import { OperationsController } from './operations.controller.js';

/** What an operator uses: /health, /metrics, and the dashboard at /queues. */
@Module({
  imports: [
    TerminusModule,
    DelayQueueTelemetryModule,
    DelayQueueDashboardModule.forRoot({ path: 'queues', guards: [LoopbackOnlyGuard] }),
  ],
  controllers: [OperationsController],
  providers: [DelayQueueHealthIndicator],
})
export class OperationsModule {}
