import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { findMysql, findPgBouncer, findPostgres } from '../scripts/support/programs.mjs';
import { REDIS_SERVER } from '../test/support/redis-server.mjs';

const programVersion = (path) => /\d\S*/.exec(execFileSync(path, ['--version']))[0];
const packageVersion = (name) =>
  JSON.parse(readFileSync(`node_modules/${name.toLowerCase()}/package.json`)).version;

/** MariaDB, unless MYSQL_SERVER names MySQL's server. */
export function mysqlBuild() {
  const text = execFileSync(findMysql(), ['--version'], { encoding: 'utf8' });
  return {
    name: /MariaDB/.test(text) ? 'MariaDB' : 'MySQL',
    version: /Ver ([\d.]+)/.exec(text)[1],
  };
}

function databaseVersions() {
  const { name, version } = mysqlBuild();
  return [
    `PostgreSQL ${programVersion(join(findPostgres(), 'postgres'))}`,
    `PgBouncer ${programVersion(findPgBouncer())}`,
    `${name} ${version}`,
  ];
}

/** The sentence under a section's tables. */
export function machine(rounds, { packages = [], usesDatabases }) {
  const versions = [
    `Node ${process.versions.node}`,
    `Redis ${programVersion(REDIS_SERVER)}`,
    ...(usesDatabases ? databaseVersions() : []),
    ...['ioredis', ...packages].map((name) => `${name} ${packageVersion(name)}`),
  ];
  return (
    `${rounds > 1 ? `Medians of ${rounds}` : 'One run'} on ${cpus().length} cores ` +
    `(${cpus()[0].model}), with ${new Intl.ListFormat('en-GB').format(versions)}.`
  );
}
