import { setTimeout as sleep } from 'node:timers/promises';
import { GatewayTimeoutException, Injectable, NotFoundException } from '@nestjs/common';
import {
  defineTopic,
  type DelayedMessage,
  DelayQueueAdmin,
  DelayQueueError,
  DelayQueueService,
  OnDelayed,
} from 'nestjs-delay-queue';
import { Config } from '../config.js';

export const SALES_EXPORT = defineTopic<{ months: number }, string>('sales.export');

/** The queue keeps an export's progress and its result, so any replica can answer for it. */
@Injectable()
export class ExportsService {
  constructor(
    private readonly queue: DelayQueueService,
    private readonly admin: DelayQueueAdmin,
    private readonly config: Config,
  ) {}

  async start(months: number) {
    const { id } = await this.queue.schedule(SALES_EXPORT, { months });
    return { id };
  }

  /** A message that has ended is gone, and its history says how it went. */
  async find(id: string) {
    const message = await this.queue.get(SALES_EXPORT, id);
    if (message) return { id, status: message.state, progress: message.progress };
    const ending = await this.admin.history(SALES_EXPORT, id);
    if (!ending) throw new NotFoundException('No such export.');
    return { id, status: ending.outcome };
  }

  /** A request that times out leaves the export running, and can be made again. */
  async result(id: string, timeout?: string) {
    const ending = await this.queue.wait(SALES_EXPORT, id, { timeout }).catch((error: unknown) => {
      const isLate = error instanceof DelayQueueError && error.code === 'WAIT_TIMED_OUT';
      throw isLate ? new GatewayTimeoutException('The export is not ready yet.') : error;
    });
    if (!ending) throw new NotFoundException('No such export.');
    return { id, status: ending.outcome, csv: ending.result };
  }

  @OnDelayed(SALES_EXPORT, { history: { for: '1h', result: true } })
  async build({ months }: { months: number }, { progress }: DelayedMessage) {
    const lines = ['month,sales'];
    for (let month = 1; month <= months; month++) {
      lines.push(`${month},${await this.salesIn(month)}`);
      await progress({ done: month, of: months });
    }
    return lines.join('\n');
  }

  /** Stands in for a slow query. */
  salesIn(month: number) {
    return sleep(this.config.exportMonthMs, month * 100);
  }
}
