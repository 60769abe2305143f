// What a fresh clone lacks. This runs before node_modules exists, so it imports no package.
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { announce, fail, ROOT, run } from './commands.mjs';

export const readJson = (path) => JSON.parse(readFileSync(join(ROOT, path), 'utf8'));

/** Installs if a package is missing or, with `exact`, is not at the lockfile's version. */
export function installPackages({ exact = false } = {}) {
  const { packages } = readJson('package-lock.json');
  const { dependencies, devDependencies } = packages[''];
  const isInstalled = (dir) =>
    existsSync(join(ROOT, dir, 'package.json')) &&
    (!exact || readJson(`${dir}/package.json`).version === packages[dir].version);
  const names = Object.keys({ ...dependencies, ...devDependencies });
  if (names.every((name) => isInstalled(`node_modules/${name}`))) return;
  if (lstatSync(join(ROOT, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) {
    // `npm ci` would empty a folder that belongs to another checkout.
    fail('node_modules is a link, and does not match package-lock.json. Update what it points to.');
  }
  announce('Installing packages');
  run('npm', [
    'ci',
    '--include=dev',
    '--ignore-scripts',
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ]);
}

const changedAtMs = (path) => statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function isStale(output, sourceDir) {
  const files = readdirSync(join(ROOT, sourceDir), { recursive: true });
  return files.some((file) => changedAtMs(join(sourceDir, file)) > changedAtMs(output));
}

export function buildLibrary() {
  if (!isStale('dist/cjs/package.json', 'libs/delay-queue')) return;
  announce('Building the library');
  run(process.execPath, ['scripts/build-library.mjs']);
}

export function prepareExample() {
  installPackages();
  buildLibrary();
  if (!isStale('build/main.js', 'src')) return;
  announce('Building the example');
  run(process.execPath, ['node_modules/@nestjs/cli/bin/nest.js', 'build']);
}
