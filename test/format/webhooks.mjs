// The routes and deliveries behind the dumps' webhook replies, for any build of the library.
import { Controller, Post, Res } from '@nestjs/common';
import request from 'supertest';
import { decorate } from '../support/decorate.mjs';

export const DELIVERIES = [
  ['/stripe', { id: 'evt_1' }],
  ['/wechat', { MsgId: '1', CreateTime: 1 }],
  ['/wechat', { Event: 'xpay_goods_deliver_notify', CreateTime: 1, OutTradeNo: 'o' }],
  ['/wechat', { Event: 'xpay_refund_notify', CreateTime: 1, RetryTimes: 0 }],
];

/** A controller that answers with `status()`, and says who ran it for which time. */
export function hooksOf({ Deduplicate, senders }, by, status = () => 200) {
  let runs = 0;
  const run = (response) => (response.status(status()), { ErrCode: 0, by, run: ++runs });
  class Hooks {
    stripe(response) {
      return run(response);
    }
    wechat(response) {
      return run(response);
    }
  }
  for (const name of ['stripe', 'wechat']) {
    Res({ passthrough: true })(Hooks.prototype, name, 0);
    decorate(Hooks, name, Post(name), Deduplicate(senders[name]()));
  }
  Controller()(Hooks);
  return Hooks;
}

export async function deliver(app, [path, body]) {
  const reply = await request(app.getHttpServer()).post(path).send(body);
  return [reply.status, reply.body.by, reply.body.run];
}
