import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { freeze } from '../support/scripted.js';
import { readHistories } from './history.mjs';
import { block, watchStalls } from './stalls.mjs';

describe('the watch for stalls', () => {
  it('records the time that was lost, less the time blocked on purpose', async () => {
    const stalls = [];
    const unwatch = watchStalls((event) => stalls.push(event));
    block(100);
    freeze(60);
    await unwatch();
    const [{ from, at, ms }] = stalls;
    expect(ms).toBeGreaterThanOrEqual(30);
    expect(ms).toBeLessThanOrEqual(at - from - 100);
  });
});

describe('a history', () => {
  it('outlives SIGKILL, less a line that was cut short', async () => {
    const dir = mkdtempSync(join(tmpdir(), 'dq-history-'));
    const code = `
      const { openHistory } = await import(process.argv[1]);
      await openHistory(process.argv[2], 'p')({ is: 'call' });
      process.kill(process.pid, 'SIGKILL');`;
    const url = pathToFileURL(resolve('test/chaos/history.mjs')).href;
    const { signal } = spawnSync(process.execPath, ['--input-type=module', '-e', code, url, dir]);
    appendFileSync(join(dir, 'p.jsonl'), '[{"is":"ans');
    const events = [];
    await readHistories(dir, (event) => events.push(event.is));
    rmSync(dir, { recursive: true });
    expect([signal, events]).toEqual(['SIGKILL', ['call']]);
  });
});
