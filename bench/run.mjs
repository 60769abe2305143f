// npm run bench -- [--rounds N] [--dry] [section ...]
// Measures, prints each table, and (unless --dry) puts it between its markers in the docs page.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import * as prettier from 'prettier';
import buildIfStale from '../test/support/build-if-stale.mjs';
import { REDIS_SERVER } from '../test/support/redis-server.mjs';
import { comparison } from './comparison.mjs';
import { extremes, growth, memory } from './growth.mjs';
import { duplicates, idle, sharing } from './sections.mjs';

const PAGE = 'docs/performance.md';
const { values, positionals } = parseArgs({
  options: { rounds: { type: 'string', default: '5' }, dry: { type: 'boolean' } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);

function machine() {
  const versionOf = (name) => JSON.parse(readFileSync(`node_modules/${name}/package.json`)).version;
  const redis = /v=(\S+)/.exec(execFileSync(REDIS_SERVER, ['--version']))[1];
  return (
    `Medians of ${rounds} on ${cpus().length} cores (${cpus()[0].model}), with Node ${process.versions.node}, ` +
    `Redis ${redis}, ioredis ${versionOf('ioredis')}, BullMQ ${versionOf('bullmq')} and ` +
    `bee-queue ${versionOf('bee-queue')}.`
  );
}

const sections = {
  comparison: async () =>
    `${await comparison(rounds, !values.dry && 'docs/performance.svg')}\n\n${machine()}`,
  duplicates,
  idle,
  sharing,
  growth,
  extremes,
  memory,
};
const names = positionals.length > 0 ? positionals : Object.keys(sections);
if (!(rounds >= 1) || names.some((name) => !sections[name])) {
  console.error(
    `Usage: npm run bench -- [--rounds N] [--dry] [${Object.keys(sections).join(' ')}]`,
  );
  process.exit(2);
}

buildIfStale();
for (const name of names) {
  console.log(`\n== ${name}`);
  const markdown = await prettier.format(await sections[name](rounds), { parser: 'markdown' });
  console.log(`\n${markdown}`);
  if (values.dry) continue;
  const between = new RegExp(`(<!-- ${name} -->).*?(<!-- /${name} -->)`, 's');
  const page = readFileSync(PAGE, 'utf8');
  writeFileSync(
    PAGE,
    page.replace(between, (_, start, end) => `${start}\n\n${markdown}\n${end}`),
  );
}
