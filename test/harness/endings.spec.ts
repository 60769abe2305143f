import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ownedFolder, spawnOwned } from '../support/owned-process.mjs';
import { until } from '../support/waiting.js';
import { descendantsOf, listProcesses } from './processes.js';

const cache = ownedFolder('dq-cache-');

/** The shell outlives jest. Were jest our own child, its exit would make us end its workers. */
const SHELL = 'trap : INT; "$@" 2>&1; echo "jest ended with $?"; read line';

async function startCarelessRun() {
  const [cues, temporary] = [ownedFolder('dq-cues-'), ownedFolder('dq-')];
  const jest = ['node_modules/jest/bin/jest.js', 'careless', '--testMatch=**/*.fixture.ts'];
  const command = [
    process.execPath,
    '--experimental-vm-modules',
    ...jest,
    `--cacheDirectory=${cache}`,
  ];
  const shell = spawnOwned('sh', ['-c', SHELL, 'sh', ...command], {
    env: { ...process.env, CUES: cues, TMPDIR: temporary, KEEP_DIST: '1' },
  });
  const run = { cues, temporary, shell, output: '' };
  shell.stdout.on('data', (text) => (run.output += text));
  await until(() => {
    if (run.output.includes('jest ended')) throw new Error(run.output);
    return existsSync(join(cues, 'started'));
  }, 120_000);
  run.processes = descendantsOf(shell.pid, await listProcesses());
  return run;
}

it.each([
  [
    'a test times out',
    ({ cues }) => writeFileSync(join(cues, 'go on'), ''),
    /Exceeded timeout.*with 1\n/s,
  ],
  ['Ctrl-C is pressed', ({ shell }) => process.kill(-shell.pid, 'SIGINT'), /ended with 130/],
  [
    'jest gets SIGKILL',
    ({ processes }) => process.kill(processes[0].pid, 'SIGKILL'),
    /ended with 137/,
  ],
])(
  'no process or folder is left when %s',
  async (_, end, outcome) => {
    const run = await startCarelessRun();
    const commands = run.processes.map(({ command }) => command).join('\n');
    for (const kind of [
      /processChild/,
      /127\.0\.0\.1/,
      /stuck-webhook/,
      /^sleep/m,
      /chrom/i,
      /postgres -D/,
    ]) {
      expect(commands).toMatch(kind);
    }
    expect(readdirSync(run.temporary)).not.toEqual([]);

    end(run);

    async function whatIsLeft() {
      const living = new Set((await listProcesses()).map(({ pid }) => pid));
      return [...run.processes.filter(({ pid }) => living.has(pid)), ...readdirSync(run.temporary)];
    }
    // If this gives up, the next line shows what is left.
    await until(async () => (await whatIsLeft()).length === 0, 20_000).catch(() => {});
    expect(await whatIsLeft()).toEqual([]);
    await until(() => run.output.includes('jest ended'));
    expect(run.output).toMatch(outcome);
  },
  200_000,
);
