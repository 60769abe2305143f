// Run by endings.spec.ts, in a jest of its own. It starts one of everything, and stops nothing.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { launchBrowser } from '../integrations/support/browser.js';
import { startAppProcess } from '../support/app-process.mjs';
import { spawnOwned } from '../support/owned-process.mjs';
import { startPostgres } from '../support/postgres-server.mjs';
import { startRedis } from '../support/redis-server.js';
import { until } from '../support/waiting.js';

const cue = (name) => join(process.env.CUES, name);

beforeAll(async () => {
  const [redis, frozen] = await Promise.all([startRedis(), startRedis()]);
  process.kill(frozen.pid, 'SIGSTOP');
  const [postgres, frozenPostgres] = await Promise.all([startPostgres(), startPostgres()]);
  for (const { url } of [postgres, frozenPostgres]) {
    await new pg.Client(url).on('error', () => {}).connect();
  }
  frozenPostgres.freeze();
  spawnOwned('sh', ['-c', 'sleep 600 & wait']);
  // As Chromium does with its profile, but all the time.
  spawnOwned('sh', ['-c', 'while :; do mkdir -p "$TMPDIR/rewritten"; done']);
  const app = startAppProcess('stuck-webhook', { options: { redis: redis.url } });
  await Promise.all([app.reported('ready'), launchBrowser()]);
  writeFileSync(cue('started'), '');
  await until(() => existsSync(cue('go on')), 600_000);
}, 600_000);

it('times out', () => new Promise(() => {}), 10);
