// Sets a fresh clone up, then runs every check.
// Arguments go to jest: `npm run verify -- test/example`.
import { runOwned } from '../test/support/owned-process.mjs';
import { tuneForShortRuns } from '../test/support/short-runs.mjs';
// The linter and the type checker read what this makes.
import './bundle-lua.mjs';
import { announce, ROOT, run } from './support/commands.mjs';
import { runJest } from './support/jest.mjs';
import { installPrograms } from './support/programs.mjs';
import { installPackages } from './support/setup.mjs';

const SOURCE_CHECKS = ['format:check', 'lint', 'lint:lua', 'typecheck'];

const start = (check) => [check, runOwned('npm', ['run', '--silent', check], { cwd: ROOT })];

tuneForShortRuns();
installPackages({ exact: true });
installPrograms();

// Side by side, and shown in turn. One that fails stops nothing, so a run shows all that is wrong.
const checks = SOURCE_CHECKS.map(start);
announce('build');
run('npm', ['run', '--silent', 'build']);
checks.push(start('api:check'));

const failed = [];
for (const [check, result] of checks) {
  announce(check);
  const { code, stdout, stderr } = await result;
  process.stdout.write(stdout + stderr);
  if (code !== 0) failed.push(check);
}

announce('test');
const tests = await runJest(process.argv.slice(2), { env: { DQ_TESTS: 'all' } });
if (!tests.ok) failed.push('test');

announce(failed.length > 0 ? `Failed: ${failed.join(', ')}` : 'Every check passed');
console.log(tests.summary);
process.exitCode = failed.length > 0 ? 1 : 0;
