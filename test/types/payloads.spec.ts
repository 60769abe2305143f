import { runOwned } from '../support/owned-process.mjs';

it('compiles right payloads, and refuses wrong ones, by the built declarations', async () => {
  const args = ['node_modules/typescript/bin/tsc', '-p', 'test/types'];
  const { code, stdout } = await runOwned(process.execPath, args);
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
}, 120_000);
