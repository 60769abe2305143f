// Runs the suites that depend on a server, ioredis or Nest against each supported major.
//   npm run test:matrix                                every row
//   npm run test:matrix -- valkey redis-8              some rows
//   npm run test:matrix -- redis-7 --only test/module  some tests
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { announce, fail, isOnPath, ROOT, run } from './support/commands.mjs';
import { runJest } from './support/jest.mjs';
import { buildLibrary, installPackages, readJson } from './support/setup.mjs';

/** Every server once, and every major of ioredis and Nest at least once. */
const ROWS = {
  'redis-6.2': { server: 'redis-server=6.2', ioredis: 5, nest: 10 },
  'redis-7': { server: 'redis-server=7', ioredis: 6, nest: 11 },
  'redis-8': { server: 'redis-server=8', ioredis: 5, nest: 12 },
  valkey: { server: 'valkey-server', ioredis: 6, nest: 12 },
};
const SUITES = [
  'test/conformance/',
  'test/module/',
  'test/redis/',
  'test/hosted/',
  'test/series/declared',
  'test/webhooks/',
  'test/faults/(closing|groups|tracking)',
  'test/topologies/(access|replicas-calls|.*-faults)',
  'test/testing/advance',
];

const NEST_PACKAGES = ['common', 'core', 'testing', 'platform-express', 'platform-fastify'];
const TEST_PACKAGES = [
  '@jest/globals',
  '@jest/test-sequencer',
  'fast-check',
  'jest',
  'jest-environment-node',
  'pg',
  'reflect-metadata',
  'rxjs',
  'supertest',
  'ts-jest',
  'typescript',
  'xml2js',
  'zod',
];
const COPIED = ['libs', 'docs', 'test', 'scripts', 'jest.config.mjs', 'tsconfig.json', 'dist'];

/** Outside the checkout, where a row cannot find the checkout's packages. Kept for the next run. */
const SCRATCH = process.env.MATRIX_DIR || join(homedir(), '.cache', 'nestjs-delay-queue-matrix');

function installServer(dir, spec) {
  const program = join(dir, 'bin', spec.split('=')[0]);
  if (existsSync(program)) return program;
  if (!isOnPath('micromamba')) {
    fail(
      'The matrix gets its servers from conda-forge with micromamba, which is not on PATH.\n' +
        'Get it with `brew install micromamba`, or see\n' +
        'https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html',
    );
  }
  run('micromamba', ['create', '-qy', '-p', dir, '--override-channels', '-c', 'conda-forge', spec]);
  return program;
}

function installProject(dir, { ioredis, nest }) {
  mkdirSync(dir, { recursive: true });
  for (const path of COPIED) {
    rmSync(join(dir, path), { recursive: true, force: true });
    cpSync(join(ROOT, path), join(dir, path), { recursive: true });
  }
  const manifest = readJson('package.json');
  const devDependencies = Object.fromEntries([
    ...TEST_PACKAGES.map((name) => [name, manifest.devDependencies[name]]),
    ...NEST_PACKAGES.map((name) => [`@nestjs/${name}`, `^${nest}`]),
    ['@nestjs/schedule', nest < 12 ? '^6' : '^12'],
    ['ioredis', `^${ioredis}`],
  ]);
  const scripts = { test: manifest.scripts.test };
  writeFileSync(
    join(dir, 'package.json'),
    JSON.stringify({ ...manifest, scripts, devDependencies }),
  );
  run('npm', ['install', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], {
    cwd: dir,
  });
}

async function runRow(name, suites) {
  announce(name);
  const program = installServer(join(SCRATCH, name, 'server'), ROWS[name].server);
  const cwd = join(SCRATCH, name, 'project');
  installProject(cwd, ROWS[name]);

  const startMs = performance.now();
  // Each row must run the `dist` that would be published, not one of its own.
  const env = { REDIS_SERVER: program, KEEP_DIST: '1' };
  const { ok, summary } = await runJest(suites, { cwd, env });
  const versionOf = (name) =>
    JSON.parse(readFileSync(join(cwd, 'node_modules', name, 'package.json'))).version;
  return {
    server: /v=(\S+)/.exec(execFileSync(program, ['--version']))[1],
    ioredis: versionOf('ioredis'),
    nest: versionOf('@nestjs/core'),
    tests: summary,
    seconds: Math.round((performance.now() - startMs) / 1000),
    ok,
  };
}

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string', multiple: true } },
});
const unknown = positionals.find((name) => !Object.hasOwn(ROWS, name));
if (unknown) fail(`There is no row ${unknown}. The rows are ${Object.keys(ROWS).join(', ')}.`);
const names = positionals.length > 0 ? positionals : Object.keys(ROWS);

installPackages();
buildLibrary();
const results = {};
for (const name of names) results[name] = await runRow(name, values.only ?? SUITES);
console.table(results);
process.exitCode = Object.values(results).every(({ ok }) => ok) ? 0 : 1;
