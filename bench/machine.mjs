import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { findPostgres } from '../scripts/support/programs.mjs';
import { REDIS_SERVER } from '../test/support/redis-server.mjs';

const programVersion = (path) => /\d\S*/.exec(execFileSync(path, ['--version']))[0];
const packageVersion = (name) =>
  JSON.parse(readFileSync(`node_modules/${name.toLowerCase()}/package.json`)).version;

/** The sentence under a section's tables. */
export function machine(rounds, { packages = [], usesPostgres }) {
  const versions = [
    `Node ${process.versions.node}`,
    `Redis ${programVersion(REDIS_SERVER)}`,
    ...(usesPostgres ? [`PostgreSQL ${programVersion(join(findPostgres(), 'postgres'))}`] : []),
    ...['ioredis', ...packages].map((name) => `${name} ${packageVersion(name)}`),
  ];
  return (
    `${rounds > 1 ? `Medians of ${rounds}` : 'One run'} on ${cpus().length} cores ` +
    `(${cpus()[0].model}), with ${new Intl.ListFormat('en-GB').format(versions)}.`
  );
}
