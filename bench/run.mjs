// npm run bench -- [--rounds N] [--dry] [--build released] [--only row,...] [section ...]
// npm run bench -- features [--against commit]
// As each section ends, prints its tables and (unless --dry) puts them between its markers in the
// docs page.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import * as prettier from 'prettier';
import { buildLibrary } from '../scripts/support/setup.mjs';
import { buildRelease, BUILDS } from '../test/support/released.mjs';
import { machine } from './machine.mjs';
import { SECTIONS } from './sections.mjs';

const PAGE = 'docs/internals/performance.md';
const CHART = 'docs/internals/performance.svg';

const { values, positionals } = parseArgs({
  options: {
    rounds: { type: 'string' },
    dry: { type: 'boolean' },
    build: { type: 'string', default: 'current' },
    only: { type: 'string' },
    against: { type: 'string' },
  },
  allowPositionals: true,
});
const only = values.only?.split(',');
const { against } = values;
// The page shows whole tables, today's code, and the method that it describes.
const isDry =
  values.dry || values.build !== 'current' || only !== undefined || against !== undefined;

const offered = Object.keys(SECTIONS);
const names = positionals.length > 0 ? positionals : offered;
const isValid =
  /^[1-9]\d*$/.test(values.rounds ?? '1') &&
  (against === undefined || names.join() === 'features') &&
  BUILDS.includes(values.build) &&
  names.every((name) => offered.includes(name)) &&
  (!only || only.every((work) => SECTIONS[names.join()]?.works?.includes(work)));
if (!isValid) {
  const choices = offered
    .filter((name) => SECTIONS[name].works)
    .map((name) => `       npm run bench -- ${name} [--rounds N] --only ${SECTIONS[name].works}`);
  const usage = `Usage: npm run bench -- [--rounds N] [--dry] [--build released] [${offered.join(' ')}]`;
  const settings = '       npm run bench -- features [--against commit]';
  console.error([usage, ...choices, settings].join('\n'));
  process.exit(2);
}

function writeToPage(name, markdown) {
  const between = new RegExp(`(<!-- ${name} -->).*?(<!-- /${name} -->)`, 's');
  const page = readFileSync(PAGE, 'utf8');
  assert.ok(between.test(page), `${PAGE} has no markers for ${name}`);
  writeFileSync(
    PAGE,
    page.replace(between, (_, start, end) => `${start}\n\n${markdown}\n${end}`),
  );
}

async function runSection(name) {
  const section = SECTIONS[name];
  const rounds = section.rounds && Number(values.rounds ?? section.rounds);
  const tables = await section.run(rounds, only ?? section.works, !isDry && CHART, against);
  const text = `${tables}\n\n${machine(rounds, section)}`;
  const markdown = await prettier.format(text, { parser: 'markdown' });
  console.log(`\n${markdown}`);
  if (!isDry) writeToPage(name, markdown);
}

buildLibrary();
if (values.build === 'released' || names.includes('released')) buildRelease();
process.env.BENCH_BUILD = values.build;

const secondsSince = (startMs) => Math.round((performance.now() - startMs) / 1000);
const failed = [];
for (const name of names) {
  console.log(`\n== ${name}`);
  const startMs = performance.now();
  await runSection(name).catch((error) => {
    console.error(error);
    failed.push(name);
  });
  console.log(`== ${name} took ${secondsSince(startMs)} s, ${secondsSince(0)} s in all`);
}
if (failed.length > 0) {
  console.error(`Failed, and wrote nothing: ${failed.join(', ')}`);
  process.exit(1);
}
