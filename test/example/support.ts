import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import request from 'supertest';
import { AppModule, PostgresAppModule } from '../../src/app.module.js';
import { Config } from '../../src/config.js';
import { bootApp, closeApps, listen } from '../support/app.js';

/** Boots the whole example afresh for each test, on the test clock. `settings` are read each time. */
export function useExample(settings = {}) {
  const example = {};
  beforeEach(async () => {
    const defaults = { redisUrl: undefined, databaseUrl: undefined, deviceTimeout: '90s' };
    const config = { ...new Config(), ...defaults, ...settings };
    const override = (builder) => withTestQueue(builder).overrideProvider(Config).useValue(config);
    const imports = [config.databaseUrl ? PostgresAppModule : AppModule];
    example.app = (await bootApp({ imports }, { override, start: listen })).app;
    example.http = request(example.app.getHttpServer());
    example.tester = example.app.get(DelayQueueTester);
  });
  afterEach(async () => {
    await closeApps();
    expect(example.tester.failures).toEqual([]);
  });
  return example;
}
