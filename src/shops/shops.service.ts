import { Injectable } from '@nestjs/common';
import {
  defineTopic,
  type DelayedMessage,
  DelayQueueAdmin,
  DelayQueueService,
  OnDelayed,
} from 'nestjs-delay-queue';
import { Database } from '../database.js';

interface Mail {
  kind: 'newsletter' | 'receipt';
}

export const SHOP_MAIL = defineTopic<Mail>('shop.mail');

/** All shops share one topic and one mail provider. Each is a group, so they take turns. */
@Injectable()
export class ShopsService {
  constructor(
    private readonly queue: DelayQueueService,
    private readonly admin: DelayQueueAdmin,
    private readonly database: Database,
  ) {}

  async sendNewsletter(shop: string, readers: number) {
    const item = { payload: { kind: 'newsletter' }, group: shop, delay: 0 } as const;
    await this.queue.scheduleMany(SHOP_MAIL, Array<typeof item>(readers).fill(item));
    return { queued: readers };
  }

  /** A receipt goes ahead of its own shop's newsletter, and takes nothing from other shops. */
  async sendReceipt(shop: string) {
    const options = { group: shop, priority: 1, delay: 0 } as const;
    await this.queue.schedule(SHOP_MAIL, { kind: 'receipt' }, options);
    return { queued: 1 };
  }

  stop(shop: string) {
    return this.queue.cancelAll(SHOP_MAIL, { group: shop });
  }

  async find(shop: string) {
    let unsent = 0;
    for await (const { group, pending, running } of this.admin.groups(SHOP_MAIL)) {
      if (group === shop) unsent = pending + running;
    }
    const lastMail = await this.database.get<object>(`last-mail:${shop}`);
    return { shop, status: unsent > 0 ? 'sending' : 'idle', unsent, lastMail };
  }

  /** The provider takes 100 mails a second, whoever sends them. */
  @OnDelayed(SHOP_MAIL, { rateLimit: { max: 1, per: '10ms' } })
  async send({ kind }: Mail, { group, dueAt }: DelayedMessage) {
    await this.database.set(`last-mail:${group}`, { kind, dueAt, sentAt: new Date() });
  }
}
