import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { buildRelease, RELEASES } from '../support/released.mjs';

let cache;
beforeEach(() => void (cache = mkdtempSync(join(tmpdir(), 'dq-released-'))));
afterEach(() => rmSync(cache, { recursive: true }));

it('gives one build to two processes that ask at once', async () => {
  const code = `
    import { buildRelease } from './test/support/released.mjs';
    process.stdout.write(buildRelease(undefined, process.argv[1]));`;
  const ask = () =>
    promisify(execFile)(process.execPath, ['--input-type=module', '-e', code, cache]);
  const [one, other] = await Promise.all([ask(), ask()]);
  expect(one.stdout).toBe(other.stdout);
  expect(existsSync(one.stdout)).toBe(true);
  expect(readdirSync(cache)).toEqual([RELEASES.at(-1)]);
});

it('says how to fetch a commit that the clone lacks', () => {
  expect(() => buildRelease('1'.repeat(40), cache)).toThrow('git fetch --unshallow');
  expect(readdirSync(cache)).toEqual([]);
});
