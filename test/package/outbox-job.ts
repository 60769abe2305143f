import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { startMysql } from '../support/mysql-server.mjs';
import { ownedFolder } from '../support/owned-process.mjs';
import { startPostgres } from '../support/postgres-server.mjs';
import { compile, run, tool } from './support.js';

const SERVERS = { postgres: startPostgres, mysql: startMysql };

/** What Nest loads if it is there, and every bundle of a Nest app has to leave out. */
const NEST_OPTIONALS = [
  '@nestjs/microservices',
  '@nestjs/platform-express',
  '@nestjs/websockets',
  'class-transformer',
  'class-validator',
];

/** Compiles the app that uses the outbox to `<dialect>.js`, and gives `work` a server for it. */
export async function withOutboxApp(dir, dialect, work) {
  expect(existsSync(join(dir, 'node_modules/@types/pg'))).toBe(false);
  await compile(dir, `tsconfig.${dialect}.json`);
  const server = await SERVERS[dialect]();
  await work(server).finally(server.stop);
}

/** The app must deliver what it commits, and then end. */
export const expectOutboxJob = (dir, redis, dialect) =>
  withOutboxApp(dir, dialect, async ({ url }) => {
    expect(await run(dir, process.execPath, `${dialect}.js`, redis.url, url)).toBe('committed\n');
  });

/** Bundles the compiled app into a folder with no packages, and resolves to the file. */
export async function bundle(dir, dialect) {
  const file = join(ownedFolder('dq-bundle-'), 'bundle.cjs');
  const flags = ['--bundle', '--platform=node', `--outfile=${file}`];
  const externals = NEST_OPTIONALS.map((name) => `--external:${name}`);
  await tool(dir, 'esbuild', `${dialect}.js`, ...flags, ...externals);
  return file;
}
