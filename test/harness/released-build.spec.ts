import { existsSync, readdirSync } from 'node:fs';
import { ownedFolder, runOwned } from '../support/owned-process.mjs';
import { buildRelease, RELEASES } from '../support/released.mjs';

let cache;
beforeEach(() => void (cache = ownedFolder('dq-released-')));

it('gives one build to two processes that ask at once', async () => {
  const code = `
    import { buildRelease } from './test/support/released.mjs';
    process.stdout.write(buildRelease(undefined, process.argv[1]));`;
  const ask = () => runOwned(process.execPath, ['--input-type=module', '-e', code, cache]);
  const [one, other] = await Promise.all([ask(), ask()]);
  expect(one).toMatchObject({ code: 0, stderr: '' });
  expect(other).toEqual(one);
  expect(existsSync(one.stdout)).toBe(true);
  expect(readdirSync(cache)).toEqual(Object.values(RELEASES).slice(-1));
});

it('says how to fetch a commit that the clone lacks', () => {
  expect(() => buildRelease('1'.repeat(40), cache)).toThrow('git fetch --unshallow');
  expect(readdirSync(cache)).toEqual([]);
});
