// npm run bench -- [--rounds N] [--dry] [--build released] [--only row,...] [section ...]
// Measures, prints each table, and (unless --dry) puts it between its markers in the docs page.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import * as prettier from 'prettier';
import { findPostgres } from '../scripts/support/programs.mjs';
import { buildLibrary } from '../scripts/support/setup.mjs';
import { REDIS_SERVER } from '../test/support/redis-server.mjs';
import { buildRelease, BUILDS } from '../test/support/released.mjs';
import { comparison, COMPARISON_WORKS } from './comparison.mjs';
import { dashboard } from './dashboard.mjs';
import { durability, DURABILITY_WORKS } from './durability.mjs';
import { groups, GROUPS_WORKS } from './groups.mjs';
import { extremes, growth, memory } from './growth.mjs';
import { history, HISTORY_WORKS } from './history.mjs';
import { released, RELEASED_WORKS } from './released.mjs';
import { duplicates, idle } from './sections.mjs';
import { sharing, SHARING_WORKS } from './sharing.mjs';

const PAGE = 'docs/internals/performance.md';
const { values, positionals } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    dry: { type: 'boolean' },
    build: { type: 'string', default: 'current' },
    only: { type: 'string' },
  },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
const only = values.only?.split(',');
// The page shows whole tables, and today's code.
const isDry = values.dry || values.build !== 'current' || only !== undefined;

function postgresVersion() {
  const output = execFileSync(join(findPostgres(), 'postgres'), ['--version']);
  return `PostgreSQL ${/\d\S*/.exec(output)[0]}`;
}

function machine(peers = [], servers = []) {
  const versionOf = (name) => JSON.parse(readFileSync(`node_modules/${name}/package.json`)).version;
  const redis = /v=(\S+)/.exec(execFileSync(REDIS_SERVER, ['--version']))[1];
  const packages = ['ioredis', ...peers].map((name) => `${name} ${versionOf(name.toLowerCase())}`);
  const versions = [`Node ${process.versions.node}`, `Redis ${redis}`, ...servers, ...packages];
  return (
    `Medians of ${rounds} on ${cpus().length} cores (${cpus()[0].model}), ` +
    `with ${new Intl.ListFormat('en-GB').format(versions)}.`
  );
}

const sections = {
  comparison: async () =>
    `${await comparison(rounds, only, !isDry && 'docs/internals/performance.svg')}\n\n${machine(['BullMQ', 'bee-queue'])}`,
  released: async () => `${await released(rounds, only)}\n\n${machine()}`,
  groups: async () => `${await groups(rounds, only)}\n\n${machine(['BullMQ', 'groupmq'])}`,
  history: async () => `${await history(rounds, only)}\n\n${machine()}`,
  durability: async () =>
    `${await durability(rounds, only)}\n\n${machine(['pg', 'pg-boss', 'graphile-worker'], [postgresVersion()])}`,
  dashboard: async () => `${await dashboard(rounds)}\n\n${machine()}`,
  duplicates,
  idle,
  sharing: () => sharing(rounds, only),
  growth,
  extremes,
  memory,
};
// The released commit has no groups, history, outbox, `waitForReplicas` or dashboard.
if (values.build === 'released')
  for (const name of ['groups', 'history', 'durability', 'dashboard']) delete sections[name];
const names = positionals.length > 0 ? positionals : Object.keys(sections);
const worksOf = {
  comparison: COMPARISON_WORKS,
  released: RELEASED_WORKS,
  sharing: SHARING_WORKS,
  groups: GROUPS_WORKS,
  history: HISTORY_WORKS,
  durability: DURABILITY_WORKS,
};
const isValid =
  rounds >= 1 &&
  BUILDS.includes(values.build) &&
  names.every((name) => sections[name]) &&
  (!only || only.every((work) => worksOf[names.join()]?.includes(work)));
if (!isValid) {
  console.error(
    `Usage: npm run bench -- [--rounds N] [--dry] [--build released] [${Object.keys(sections).join(' ')}]\n` +
      Object.entries(worksOf)
        .map(([name, works]) => `       npm run bench -- ${name} [--rounds N] --only ${works}`)
        .join('\n'),
  );
  process.exit(2);
}

buildLibrary();
if (values.build === 'released' || names.includes('released')) buildRelease();
process.env.BENCH_BUILD = values.build;
for (const name of names) {
  console.log(`\n== ${name}`);
  const markdown = await prettier.format(await sections[name](rounds), { parser: 'markdown' });
  console.log(`\n${markdown}`);
  if (isDry) continue;
  const between = new RegExp(`(<!-- ${name} -->).*?(<!-- /${name} -->)`, 's');
  const page = readFileSync(PAGE, 'utf8');
  writeFileSync(
    PAGE,
    page.replace(between, (_, start, end) => `${start}\n\n${markdown}\n${end}`),
  );
}
