// Runs the suites that depend on a server, Node, ioredis or Nest against each supported major.
//   npm run test:matrix                                every row
//   npm run test:matrix -- valkey redis-8              some rows
//   npm run test:matrix -- redis-7 --only test/module  some tests
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { announce, fail, isOnPath, ROOT, run } from './support/commands.mjs';
import { runJest } from './support/jest.mjs';
import { findMysql } from './support/programs.mjs';
import { buildLibrary, installPackages, readJson } from './support/setup.mjs';

/**
 * Every server once, and every major of Node, ioredis and Nest at least once. A row with `mysql` runs
 * the outbox on that, and the others on the machine's MariaDB.
 */
const ROWS = {
  'redis-6.2': { server: 'redis-server=6.2', node: 20, ioredis: 5, nest: 10 },
  'redis-7': { server: 'redis-server=7', node: 22, ioredis: 6, nest: 11 },
  'redis-8': { server: 'redis-server=8', node: 20, ioredis: 5, nest: 12 },
  valkey: { server: 'valkey-server', node: 24, ioredis: 6, nest: 12 },
  'mysql-8.0': { mysql: '8.0', server: 'redis-server=7', node: 22, ioredis: 5, nest: 11 },
  'mysql-8.4': { mysql: '8.4', server: 'redis-server=8', node: 24, ioredis: 6, nest: 12 },
  'mysql-9': { mysql: '9', server: 'redis-server=8', node: 24, ioredis: 6, nest: 12 },
};
const SUITES = [
  'test/conformance/',
  'test/module/',
  'test/redis/',
  'test/hosted/',
  'test/integrations/(context|redis-spans)',
  'test/series/declared',
  'test/webhooks/',
  'test/faults/(closing|durability|groups|tracking)',
  'test/topologies/(access|replicas-calls|replicas-default|.*-faults)',
  'test/testing/advance',
];
const MYSQL_SUITES = ['test/conformance/outbox', 'test/outbox/drivers/'];

const NEST_PACKAGES = ['common', 'core', 'testing', 'platform-express', 'platform-fastify'];
const TEST_PACKAGES = [
  '@jest/globals',
  '@jest/test-sequencer',
  '@opentelemetry/api',
  '@opentelemetry/exporter-prometheus',
  '@opentelemetry/instrumentation-ioredis',
  '@opentelemetry/sdk-metrics',
  '@opentelemetry/sdk-trace-base',
  '@opentelemetry/sdk-trace-node',
  '@swc/core',
  '@swc/jest',
  'fast-check',
  'jest',
  'jest-environment-node',
  'mysql2',
  'nestjs-cls',
  'pg',
  'pino',
  'pino-http',
  'reflect-metadata',
  'rxjs',
  'supertest',
  'typescript',
  'xml2js',
  'zod',
];
/** What the driver tests of a row with `mysql` also need. An ORM's parts must match, so each has our version. */
const DATABASE_LIBRARIES = [
  '@mikro-orm/core',
  '@mikro-orm/mysql',
  '@mikro-orm/postgresql',
  '@nestjs-cls/transactional',
  '@nestjs-cls/transactional-adapter-typeorm',
  '@prisma/adapter-mariadb',
  '@prisma/adapter-pg',
  '@prisma/client',
  'drizzle-orm',
  'knex',
  'kysely',
  'prisma',
  'sequelize',
  'typeorm',
];
const COPIED = ['libs', 'docs', 'test', 'scripts', 'jest.config.mjs', 'tsconfig.json', 'dist'];

/** Outside the checkout, where a row cannot find the checkout's packages. Kept for the next run. */
const SCRATCH = process.env.MATRIX_DIR || join(homedir(), '.cache', 'nestjs-delay-queue-matrix');

/** Returns the path of the program, which has its package's name unless `name` is given. */
function installProgram(dir, spec, name = spec.split('=')[0]) {
  const program = join(dir, 'bin', name);
  if (existsSync(program)) return program;
  if (!isOnPath('micromamba')) {
    fail(
      'The matrix gets its servers and Node from conda-forge with micromamba, which is not on PATH.\n' +
        'Get it with `brew install micromamba`, or see\n' +
        'https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html',
    );
  }
  run('micromamba', ['create', '-qy', '-p', dir, '--override-channels', '-c', 'conda-forge', spec]);
  return program;
}

function installProject(dir, { ioredis, nest, mysql }, env) {
  mkdirSync(dir, { recursive: true });
  for (const path of COPIED) {
    rmSync(join(dir, path), { recursive: true, force: true });
    cpSync(join(ROOT, path), join(dir, path), { recursive: true });
  }
  const manifest = readJson('package.json');
  const locked = (name) => [name, readJson(`node_modules/${name}/package.json`).version];
  const devDependencies = Object.fromEntries([
    ...TEST_PACKAGES.map((name) => [name, manifest.devDependencies[name]]),
    ...(mysql ? DATABASE_LIBRARIES.map(locked) : []),
    ...NEST_PACKAGES.map((name) => [`@nestjs/${name}`, `^${nest}`]),
    ['@nestjs/schedule', nest < 12 ? '^6' : '^12'],
    ['nestjs-pino', nest < 12 ? '^4' : '^5'],
    ['ioredis', `^${ioredis}`],
  ]);
  const scripts = { test: manifest.scripts.test };
  writeFileSync(
    join(dir, 'package.json'),
    JSON.stringify({ ...manifest, scripts, devDependencies }),
  );
  run('npm', ['install', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], {
    cwd: dir,
    env: { ...process.env, ...env },
  });
}

async function runRow(name, only) {
  announce(name);
  const row = ROWS[name];
  const server = installProgram(join(SCRATCH, name, 'server'), row.server);
  const node = installProgram(join(SCRATCH, `node-${row.node}`), `nodejs=${row.node}`, 'node');
  const mysql = row.mysql
    ? installProgram(join(SCRATCH, name, 'mysql'), `mysql-server=${row.mysql}`, 'mysqld')
    : findMysql();
  if (!mysql) fail('Cannot find MariaDB. `npm run verify` installs it.');
  const env = {
    PATH: dirname(node) + delimiter + process.env.PATH,
    REDIS_SERVER: server,
    MYSQL_SERVER: mysql,
    // Each row must run the `dist` that would be published, not one of its own.
    KEEP_DIST: '1',
  };
  const cwd = join(SCRATCH, name, 'project');
  installProject(cwd, row, env);

  const startMs = performance.now();
  const suites = only ?? (row.mysql ? MYSQL_SUITES : SUITES);
  const { ok, summary } = await runJest(suites, { cwd, env });
  const versionOf = (name) =>
    JSON.parse(readFileSync(join(cwd, 'node_modules', name, 'package.json'))).version;
  return {
    server: /v=(\S+)/.exec(execFileSync(server, ['--version']))[1],
    mysql: /Ver ([\d.]+(-MariaDB)?)/.exec(execFileSync(mysql, ['--version']))[1],
    node: execFileSync(node, ['--print', 'process.versions.node'], { encoding: 'utf8' }).trim(),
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
for (const name of names) results[name] = await runRow(name, values.only);
console.table(results);
process.exitCode = Object.values(results).every(({ ok }) => ok) ? 0 : 1;
