import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import request from 'supertest';
import { AppModule } from '../../src/app.module.js';
import { Config } from '../../src/config.js';
import { bootApp, closeApps, listen } from '../support/app.js';

/** Boots the whole example afresh for each test, on the test clock. */
export function useExample(settings = {}) {
  const example = {};
  beforeEach(async () => {
    const override = (builder) =>
      withTestQueue(builder)
        .overrideProvider(Config)
        .useValue({ ...new Config(), redisUrl: undefined, deviceTimeout: '90s', ...settings });
    example.app = (await bootApp({ imports: [AppModule] }, { override, start: listen })).app;
    example.http = request(example.app.getHttpServer());
    example.tester = example.app.get(DelayQueueTester);
  });
  afterEach(async () => {
    await closeApps();
    expect(example.tester.failures).toEqual([]);
  });
  return example;
}
