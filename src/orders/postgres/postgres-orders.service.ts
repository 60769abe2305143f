import { randomUUID } from 'node:crypto';
import {
  BadRequestException,
  ConflictException,
  Injectable,
  Logger,
  NotFoundException,
} from '@nestjs/common';
import ms from 'ms';
import { type DelayedMessage, OnDelayed } from 'nestjs-delay-queue';
import { DelayQueueOutbox } from 'nestjs-delay-queue/outbox';
import type pg from 'pg';
import { ORDER_EXPIRE } from '../orders.service.js';
import { Postgres } from './postgres.js';

interface Order {
  id: string;
  item: string;
  status: 'unpaid' | 'paid' | 'expired';
  dueAt: Date;
  expiredAt: Date | null;
}

const SELECT = `SELECT id, item, status, due_at AS "dueAt", expired_at AS "expiredAt"
  FROM example_orders WHERE id = $1`;

/**
 * An order and its timer commit together or not at all, and no route waits for Redis. Each
 * transaction writes or locks the row first, so that the writes to its timer keep their order.
 */
@Injectable()
export class PostgresOrdersService {
  private readonly logger = new Logger('Orders');

  constructor(
    private readonly outbox: DelayQueueOutbox,
    private readonly postgres: Postgres,
  ) {}

  place(item: string, payWithin: string) {
    const id = randomUUID();
    const dueAt = deadline(payWithin);
    return this.postgres.transaction(async (tx) => {
      await tx.query("INSERT INTO example_orders VALUES ($1, $2, 'unpaid', $3)", [id, item, dueAt]);
      await this.outbox.schedule(tx, ORDER_EXPIRE, { id }, { id, at: dueAt });
      return { id, item, status: 'unpaid', dueAt };
    });
  }

  async find(id: string) {
    const { rows } = await this.postgres.pool.query<Order>(SELECT, [id]);
    return show(rows[0] ?? notFound());
  }

  pay(id: string) {
    return this.postgres.transaction(async (tx) => {
      const order = (await lock(tx, id)) ?? notFound();
      if (order.status === 'expired') throw new ConflictException('The order has expired.');
      await tx.query("UPDATE example_orders SET status = 'paid' WHERE id = $1", [id]);
      await this.outbox.cancel(tx, ORDER_EXPIRE, id);
      return show({ ...order, status: 'paid' });
    });
  }

  extend(id: string, payWithin: string) {
    const dueAt = deadline(payWithin);
    return this.postgres.transaction(async (tx) => {
      const order = (await lock(tx, id)) ?? notFound();
      if (order.status !== 'unpaid') throw new ConflictException('The order is no longer open.');
      await tx.query('UPDATE example_orders SET due_at = $2 WHERE id = $1', [id, dueAt]);
      await this.outbox.reschedule(tx, ORDER_EXPIRE, id, { at: dueAt });
      return show({ ...order, dueAt });
    });
  }

  /** The row decides: a timer can fall due before a payment or an extension has reached the queue. */
  @OnDelayed(ORDER_EXPIRE)
  async expire({ id }: { id: string }, { dueAt }: DelayedMessage) {
    await this.postgres.transaction(async (tx) => {
      const order = await lock(tx, id);
      if (order?.status !== 'unpaid') return;
      if (order.dueAt > dueAt) {
        // The extension finds no timer left to move, so the order needs a new one.
        await this.outbox.schedule(tx, ORDER_EXPIRE, { id }, { id, at: order.dueAt });
        return;
      }
      const update = "UPDATE example_orders SET status = 'expired', expired_at = $2 WHERE id = $1";
      await tx.query(update, [id, new Date()]);
      this.logger.log(`${id} expired`);
    });
  }
}

async function lock(tx: pg.PoolClient, id: string) {
  return (await tx.query<Order>(`${SELECT} FOR UPDATE`, [id])).rows[0];
}

function show({ dueAt, expiredAt, ...order }: Order) {
  return order.status === 'paid' ? order : { ...order, dueAt, expiredAt: expiredAt ?? undefined };
}

function deadline(payWithin: string): Date {
  const delayMs = payWithin ? ms(payWithin as ms.StringValue) : NaN;
  const dueAt = new Date(Date.now() + Math.max(0, delayMs));
  if (!Number.isNaN(dueAt.getTime())) return dueAt;
  throw new BadRequestException("`payWithin` must be a delay such as '30m'.");
}

function notFound(): never {
  throw new NotFoundException('No such order.');
}
