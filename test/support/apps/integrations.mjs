// An app on the 'esm' or 'cjs' build with all three integrations. It reports its address and spans.
import { createRequire } from 'node:module';
import { ExpressAdapter } from '@bull-board/express';
import { BullBoardModule } from '@bull-board/nestjs';
import { ModuleRef, NestFactory } from '@nestjs/core';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { decorate, moduleOf } from '../decorate.mjs';
import { settings, tell } from './parent.mjs';

const { format, options } = settings;
const require = createRequire(import.meta.url);
const { exports } = require('../../../package.json');

// By path for CommonJS: given the name, a recent Node picks the ESM build for `require` too.
const load = (entry) =>
  format === 'esm'
    ? import(entry.replace('.', 'nestjs-delay-queue'))
    : require(`../../../${exports[entry].require}`);

const { DelayQueueModule, OnDelayed } = await load('.');
const { delayQueueBoard } = await load('./bull-board');
const { DelayQueueHealthIndicator } = await load('./terminus');
const { DelayQueueTelemetryModule } = await load('./opentelemetry');

const exporter = {
  export([{ name, links }], done) {
    void tell('span', { name, links: links.map(({ context }) => context) });
    done({ code: 0 });
  },
};
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

class Orders {
  expire() {}
}
decorate(Orders, 'expire', OnDelayed('orders'));

const root = moduleOf({
  imports: [
    DelayQueueModule.forRoot(options),
    DelayQueueTelemetryModule,
    TerminusModule,
    BullBoardModule.forRootAsync({
      inject: [ModuleRef],
      useFactory: (app) => ({
        route: '/queues',
        adapter: ExpressAdapter,
        boardOptions: delayQueueBoard(app),
      }),
    }),
  ],
  providers: [Orders, DelayQueueHealthIndicator],
});

const app = await NestFactory.create(root, { logger: ['error'], forceCloseConnections: true });
await app.listen(0, '127.0.0.1');
process.once('SIGTERM', () => app.close());
const indicator = app.get(DelayQueueHealthIndicator);
const health = await app.get(HealthCheckService).check([() => indicator.isHealthy()]);
await tell('ready', { url: await app.getUrl(), health });
