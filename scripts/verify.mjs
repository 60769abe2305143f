// Sets a fresh clone up, then runs every check. Arguments go to jest: `npm run verify -- test/example`.
import { announce, run, succeeds } from './support/commands.mjs';
import { runJest } from './support/jest.mjs';
import { installPrograms } from './support/programs.mjs';
import { installPackages } from './support/setup.mjs';

const CHECKS = ['format:check', 'lint', 'typecheck', 'api:check'];

installPackages({ exact: true });
installPrograms();

announce('build');
run('npm', ['run', '--silent', 'build']);

// A failed check does not stop the rest, so one run shows everything that is wrong.
const failed = CHECKS.filter((check) => {
  announce(check);
  return !succeeds('npm', ['run', '--silent', check]);
});

announce('test');
const tests = await runJest(process.argv.slice(2));
if (!tests.ok) failed.push('test');

announce(failed.length > 0 ? `Failed: ${failed.join(', ')}` : 'Every check passed');
console.log(tests.summary);
process.exitCode = failed.length > 0 ? 1 : 0;
