import { runOwned } from '../support/owned-process.mjs';

/** Runs `npm run chaos` with these flags, and resolves to its result. */
export async function runChaos(flags: string, timeoutMs: number) {
  const args = ['test/chaos/run.mjs', ...flags.split(' '), '--json'];
  const { stdout, stderr } = await runOwned(process.execPath, args, { timeout: timeoutMs });
  if (!stdout) throw new Error(`The run gave no result:\n${stderr}`);
  return JSON.parse(stdout);
}
