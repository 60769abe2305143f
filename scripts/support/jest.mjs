import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ownedFolder, runOwned } from '../../test/support/owned-process.mjs';
import { ROOT } from './commands.mjs';

/** Runs `npm test`, and resolves to the counts from jest's own report. */
export async function runJest(args, { cwd = ROOT, env } = {}) {
  const file = join(ownedFolder('dq-jest-'), 'report.json');
  const { code } = await runOwned(
    'npm',
    ['test', '--', ...args, '--json', `--outputFile=${file}`],
    {
      cwd,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'inherit', 'inherit'],
    },
  );
  const report = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
  if (!report) return { ok: false, summary: 'jest ended without a report' };
  // A file that cannot be loaded has no tests to fail, so it counts as one failure.
  const failed = report.numFailedTests + report.numRuntimeErrorTestSuites;
  const skipped = report.numPendingTests ? `, ${report.numPendingTests} skipped` : '';
  return { ok: code === 0, summary: `${report.numPassedTests} passed, ${failed} failed${skipped}` };
}
