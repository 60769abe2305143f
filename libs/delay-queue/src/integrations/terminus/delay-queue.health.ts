import { Inject, Injectable } from '@nestjs/common';
import { type HealthIndicatorResult, HealthIndicatorService } from '@nestjs/terminus';
import { DelayQueueAdmin } from '../../admin/delay-queue-admin.service.js';

/**
 * Reports the queue's health to Terminus. List it in the `providers` of the module that imports
 * `TerminusModule`.
 */
@Injectable()
export class DelayQueueHealthIndicator {
  /** Nest calls this: inject the indicator instead. */
  constructor(
    @Inject(DelayQueueAdmin) private readonly admin: DelayQueueAdmin,
    @Inject(HealthIndicatorService) private readonly indicators: HealthIndicatorService,
  ) {}

  /**
   * Gives `admin.health()` as a Terminus result under `key`, by default `'delayQueue'`. Use it for
   * readiness and not liveness, since the queue recovers by itself when Redis returns.
   *
   * @example
   * ```ts
   * await health.check([() => indicator.isHealthy()]);
   * ```
   */
  async isHealthy(key = 'delayQueue'): Promise<HealthIndicatorResult> {
    const { status, reasons } = await this.admin.health();
    const indicator = this.indicators.check(key);
    return status === 'up' ? indicator.up() : indicator.down({ reasons });
  }
}
