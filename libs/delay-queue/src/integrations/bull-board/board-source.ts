import type { ModuleRef } from '@nestjs/core';
import { DelayQueueAdmin } from '../../admin/delay-queue-admin.service.js';
import { DelayQueueService } from '../../queue/delay-queue.service.js';

/** What the board reads and acts through. */
export class BoardSource {
  readonly queue: DelayQueueService;
  readonly admin: DelayQueueAdmin;

  constructor(app: ModuleRef) {
    this.queue = app.get(DelayQueueService, { strict: false });
    this.admin = app.get(DelayQueueAdmin, { strict: false });
  }
}
