import { createBullBoard } from '@bull-board/api';
import { ExpressAdapter } from '@bull-board/express';
import { Inject, Module } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { delayQueueBoard } from 'nestjs-delay-queue/bull-board';
import { bury as buryIn } from './bury.js';
import { startHost } from './host.js';

export const idsOf = ({ jobs }) => jobs.map(({ id }) => id);

/** Leaves a dead letter in the topic `t`, which must have no due message. */
export const bury = (queue, id) => buryIn(queue, 't', id);

/** An app with the board at /queues, mounted as in the docs. `api` calls it as its page does. */
export async function startBoard(options, { providers = [], middleware = [], readOnly } = {}) {
  let board;

  @Module({})
  class DashboardModule {
    constructor(@Inject(ModuleRef) private readonly app) {}

    configure(consumer) {
      const serverAdapter = new ExpressAdapter().setBasePath('/queues');
      board = createBullBoard({
        queues: [],
        serverAdapter,
        options: { ...delayQueueBoard(this.app, { readOnly }), validateResponses: true },
      });
      consumer.apply(...middleware, serverAdapter.getRouter()).forRoutes('/queues');
    }
  }

  const host = await startHost(options, { imports: [DashboardModule], providers });
  const url = `${host.url}/queues`;
  const api = async (method, path, body?) => {
    const response = await fetch(`${url}/api/queues${path}`, {
      method,
      headers: { 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, body: text && JSON.parse(text) };
  };
  const view = async (name, query = {}) => {
    const { body } = await api('GET', `?${new URLSearchParams({ activeQueue: name, ...query })}`);
    return body.queues.find((queue) => queue.name === name);
  };
  const schedulers = async () => (await fetch(`${url}/api/job-schedulers`)).json();
  return { ...host, board, url, api, view, schedulers };
}
