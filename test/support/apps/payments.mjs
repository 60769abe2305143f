// An instance whose webhook credits a payment, and which can be told to die beside the commit.
import { Body, Controller, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { DelayQueueModule } from 'nestjs-delay-queue';
import { DelayQueueOutbox, DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';
import { decorate, moduleOf } from '../decorate.mjs';
import { connect } from './connect.mjs';
import { settings, tell } from './parent.mjs';

const { options, dialect, url, dies } = settings;

function pass(moment) {
  if (moment === dies) process.kill(process.pid, 'SIGKILL');
}

class Payments {
  async receive({ id, amount }) {
    const tx = await connect(url);
    await tx.query('BEGIN');
    const isDuplicate = await outbox.isDuplicate(tx, id, { scope: 'payments', ttl: '3d' });
    if (!isDuplicate) {
      await tx.query(`UPDATE accounts SET balance = balance + ${Number(amount)}`);
      await outbox.schedule(tx, 'jobs', 'receipt');
    }
    pass('before');
    await tx.query('COMMIT');
    pass('after');
    await tx.end();
    return { isDuplicate };
  }
}
Body()(Payments.prototype, 'receive', 0);
Controller()(decorate(Payments, 'receive', Post('payments')));

const imports = [
  DelayQueueModule.forRoot(options),
  DelayQueueOutboxModule.forRoot({ [dialect]: url }),
];
const root = moduleOf({ imports, controllers: [Payments] });
const app = await NestFactory.create(root, { logger: ['error'] });
const outbox = app.get(DelayQueueOutbox);
await app.listen(0, '127.0.0.1');
await tell('ready', { port: app.getHttpServer().address().port });
