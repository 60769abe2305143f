import { Controller, Post } from '@nestjs/common';
import { Redis } from 'ioredis';
import { Deduplicate } from 'nestjs-delay-queue';
import { startAppProcess } from '../support/app-process.mjs';
import { deferred, inbox } from '../support/waiting.js';
import { byHeader, PLATFORMS, send, twoInstances, withId } from './instances.js';

let runs, started, hold;
async function run() {
  const number = ++runs;
  started.push(number);
  if (number === 1) await hold;
  return `run ${number}`;
}

@Controller()
class Outages {
  @Post('strict') @Deduplicate(byHeader) strict() {
    return run();
  }
  @Post('lenient') @Deduplicate({ ...byHeader, onStoreError: 'run' }) lenient() {
    return run();
  }
}

beforeEach(() => void ([runs, started, hold] = [0, inbox(), undefined]));

describe.each(PLATFORMS)('on %s', (platform) => {
  describe('when an instance dies', () => {
    const pair = twoInstances(platform, [Outages]);

    let doomed, client;
    beforeAll(() => {
      doomed = startAppProcess('stuck-webhook', { options: { redis: pair.redis.url } });
      client = new Redis(pair.redis.url);
    });
    afterEach(async () => {
      await doomed.kill();
      client.disconnect();
    });

    it('another takes its delivery over once the lease has ended', async () => {
      const { port } = await doomed.reported('ready');
      const request = withId();
      const cut = send(port, '/strict', request).catch(() => 'cut');
      await doomed.reported('running');
      await doomed.kill();
      expect(await cut).toBe('cut');

      // Ages the lease, to spare the test its 15 s.
      const keys = await client.keys('*');
      const leases = keys.filter((key) => key.includes(request.headers['x-id']));
      expect(leases).toHaveLength(1);
      expect(await client.pttl(leases[0])).toBeLessThanOrEqual(15_000);
      const agedAtMs = performance.now();
      await client.pexpire(leases[0], 400);

      const [retry, repeat] = await pair.twice('/strict', request);
      expect(performance.now() - agedAtMs).toBeGreaterThanOrEqual(399);
      expect([retry.body, repeat.body]).toEqual(['run 1', 'run 1']);
    });
  });

  describe('when Redis dies', () => {
    const pair = twoInstances(platform, [Outages], { options: { commandTimeout: 1000 } });

    it('a try that is running still answers, and runs once', async () => {
      const end = deferred();
      hold = end.promise;
      const reply = pair.a.send('/lenient', withId());
      await started.next();
      await pair.redis.kill();
      end.resolve();
      expect(await reply).toMatchObject({ status: 201, body: 'run 1' });
      expect(runs).toBe(1);
    });

    it('a route answers 503, and does not say where Redis is', async () => {
      await pair.redis.kill();
      const reply = await pair.b.send('/strict', withId());
      expect([reply.status, reply.headers['retry-after'], runs]).toEqual([503, '5', 0]);
      expect(reply.body).not.toContain(`${pair.redis.port}`);
    });

    it("`onStoreError: 'run'` runs the handler once, with a warning", async () => {
      await pair.redis.kill();
      expect(await pair.b.send('/lenient', withId())).toMatchObject({ status: 201, body: 'run 1' });
      expect(runs).toBe(1);
      const warning = { level: 'warn', text: expect.stringContaining('ran unchecked') };
      expect(pair.b.logs).toContainEqual(warning);
    });

    it('a request without a key still runs', async () => {
      await pair.redis.kill();
      expect(await pair.b.send('/strict')).toMatchObject({ status: 201, body: 'run 1' });
    });
  });
});
