// An instance whose handler never ends, for a test to kill. It reports its port, then each run.
import { Controller, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Deduplicate, DelayQueueModule } from 'nestjs-delay-queue';
import { decorate, moduleOf } from '../decorate.mjs';
import { settings, tell } from './parent.mjs';

class Stuck {
  receive() {
    void tell('running');
    return new Promise(() => {});
  }
}
const key = (request) => request.headers['x-id'];
Controller()(decorate(Stuck, 'receive', Post('strict'), Deduplicate({ key })));

const imports = [DelayQueueModule.forRoot(settings.options)];
const root = moduleOf({ imports, controllers: [Stuck] });
const app = await NestFactory.create(root, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
await tell('ready', { port: app.getHttpServer().address().port });
