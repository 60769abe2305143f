// npm run profile -- <row> [--subject name] [--build released|commit]
// Runs one workload of `comparison` or `features` under V8's CPU profiler, and prints where the time went.
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseArgs } from 'node:util';
import * as prettier from 'prettier';
import { findBuild, nameOfBuild, prepareBuild } from './builds.mjs';
import { COMPARISON_WORKS, subjectsOf } from './comparison.mjs';
import { FEATURE_SUBJECTS } from './features.mjs';
import { figure, ms, NAMES, table } from './format.mjs';
import { runTrial, withServers } from './launch.mjs';

const FOLDER = 'bench/profiles';
const TOP = 25;
/** `bytes` times nothing. */
const WORKS = [
  ...COMPARISON_WORKS.filter((work) => work !== 'bytes'),
  ...Object.keys(FEATURE_SUBJECTS),
];

/** A file's path from the nearest folder that tells whose it is. */
const fileOf = (url) => url.replace(/^.*\/(?:node_modules\/|(?=(?:dist\/esm|bench)\/))/, '');

/** A package, a folder of this library, or a state of V8 such as "(idle)". */
function ownerOf({ url, functionName }) {
  if (!url) return functionName.startsWith('(') ? functionName : '(native)';
  if (url.startsWith('node:')) return 'node';
  const file = fileOf(url);
  return file.startsWith('dist/') ? dirname(file) : /^(@[^/]+\/)?[^/]+/.exec(file)[0];
}

function functionOf({ url, functionName, lineNumber }) {
  const place = url && ` ${fileOf(url)}:${lineNumber + 1}`;
  return `\`${functionName || '(anonymous)'}\`${place}`;
}

function selfTimes({ nodes, samples, timeDeltas }, heading, nameOf) {
  const names = new Map(nodes.map(({ id, callFrame }) => [id, nameOf(callFrame)]));
  const totals = new Map();
  let allMs = 0;
  for (const [at, id] of samples.entries()) {
    // A delta is the time before its sample, so a sample lasts for the next one.
    const tookMs = (timeDeltas[at + 1] ?? 0) / 1000;
    totals.set(names.get(id), (totals.get(names.get(id)) ?? 0) + tookMs);
    allMs += tookMs;
  }
  const rows = [...totals]
    .sort(([, a], [, b]) => b - a)
    .slice(0, TOP)
    .map(([name, selfMs]) => [name, ms(selfMs), `${((100 * selfMs) / allMs).toFixed(1)}%`]);
  return table([heading, 'Self time', `Of ${ms(allMs)}`], rows);
}

function redisTimes(stats) {
  const rows = [...stats.matchAll(/cmdstat_(\S+?):calls=(\d+),usec=(\d+)/g)]
    .filter(([, command]) => !command.startsWith('config'))
    .sort((a, b) => b[3] - a[3])
    .map(([, name, calls, micros]) => [
      name,
      calls,
      ms(micros / 1000),
      `${figure(micros / calls)} µs`,
    ]);
  return table(['Redis command', 'Calls', 'Time', 'Each'], rows);
}

const { values, positionals } = parseArgs({
  options: {
    subject: { type: 'string', default: 'ours' },
    build: { type: 'string', default: 'current' },
  },
  allowPositionals: true,
});
const { subject } = values;
const build = findBuild(values.build);
const work = positionals.join();
const [file, subjects] =
  work in FEATURE_SUBJECTS ? ['features', FEATURE_SUBJECTS[work]] : ['compared', subjectsOf(work)];
if (!WORKS.includes(work) || !subjects.includes(subject) || !build) {
  console.error(
    `Usage: npm run profile -- <row> [--subject ${Object.keys(NAMES).join('|')}] [--build released|commit]\n` +
      `Rows: ${WORKS.join(', ')}. Not every queue has every row.`,
  );
  process.exit(2);
}

prepareBuild(build);
mkdirSync(FOLDER, { recursive: true });
const profilePath = `${FOLDER}/${work}-${subject === 'ours' ? nameOfBuild(build) : subject}`;
await withServers(1, ([server]) => runTrial(file, work, { subject, build, server, profilePath }));

const profile = JSON.parse(readFileSync(`${profilePath}.cpuprofile`));
const report = [
  selfTimes(profile, 'Package or folder', ownerOf),
  selfTimes(profile, 'Function', functionOf),
  redisTimes(readFileSync(`${profilePath}.commandstats`, 'utf8')),
  "A script's time includes that of the commands in it, which are listed too.",
  `Chrome's DevTools can open ${profilePath}.cpuprofile.`,
];
console.log(`\n${await prettier.format(report.join('\n\n'), { parser: 'markdown' })}`);
