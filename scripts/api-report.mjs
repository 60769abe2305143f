// Compares the public API of each entry point with its report in api/. `--update` rewrites them.
// Either way, a public name with no doc comment fails.
import { basename, join } from 'node:path';
import { CompilerState, Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { ownedFolder } from '../test/support/owned-process.mjs';
import { fail, ROOT, succeeds } from './support/commands.mjs';
import { buildLibrary, readJson } from './support/setup.mjs';
import { uncommentedNames } from './support/uncommented.mjs';

const isUpdate = process.argv.includes('--update');
const REPORTS = join(ROOT, 'api');
const FRESH_REPORTS = ownedFolder('dq-api-');

function configOf({ name, declarations }) {
  return ExtractorConfig.prepare({
    packageJsonFullPath: join(ROOT, 'package.json'),
    configObject: {
      projectFolder: ROOT,
      mainEntryPointFilePath: declarations,
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: 'nodenext', strict: true, types: ['node'] },
          files: [declarations],
        },
      },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: REPORTS,
        reportTempFolder: FRESH_REPORTS,
        // A type that a public signature uses is promised too, exported or not.
        includeForgottenExports: true,
      },
      messages: { compilerMessageReporting: { default: { logLevel: 'error' } } },
    },
  });
}

const entryPoints = Object.entries(readJson('package.json').exports)
  .filter(([, target]) => target.import)
  .map(([path, target]) => ({
    name: path === '.' ? 'index' : basename(path),
    declarations: join(ROOT, target.import.replace(/\.js$/, '.d.ts')),
  }));

const entryFiles = entryPoints.map(({ declarations }) => declarations);

buildLibrary();
// One program for all entry points, so that their shared dependencies are checked once.
const compilerState = CompilerState.create(configOf(entryPoints[0]), {
  additionalEntryPoints: entryFiles,
});
let ok = true;
for (const entryPoint of entryPoints) {
  const result = Extractor.invoke(configOf(entryPoint), { compilerState, localBuild: isUpdate });
  ok &&= result.succeeded;
  if (result.apiReportChanged && !isUpdate) {
    const reports = [REPORTS, FRESH_REPORTS].map((dir) => join(dir, `${entryPoint.name}.api.md`));
    succeeds('git', ['--no-pager', 'diff', '--no-index', ...reports]);
  }
}
const uncommented = uncommentedNames(compilerState.program, entryFiles);
if (uncommented.length > 0) {
  fail(`Give each of these a doc comment that says what it does:\n  ${uncommented.join('\n  ')}`);
}
if (!ok) fail('The public API does not match api/. If that is meant, run `npm run api:update`.');
