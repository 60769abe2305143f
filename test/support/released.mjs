// Builds released commits from git history, so that they can run beside today's code.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

/** The commit of each release, oldest first. */
export const RELEASES = ['75c1cfba80f345b30116c1921169564a8a44c4e0'];

/** What `--build` can name: the working tree, or the latest release. */
export const BUILDS = ['current', 'released'];

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** Git, the linters and jest all skip a folder of this name. From it, imports find our packages. */
const CACHE = join(ROOT, 'test/released/node_modules');
const SOURCES = ['package.json', 'tsconfig.json', 'libs/delay-queue'];
/** The commit was type-checked before its release, and nothing here needs its types. */
const EMIT_ONLY = ['--noCheck', '--noResolve', '--types', 'null', '--declaration', 'false'];

function extract(commit, dir) {
  const archive = join(dir, 'source.tar');
  try {
    execFileSync('git', ['archive', '-o', archive, commit, ...SOURCES], {
      cwd: ROOT,
      stdio: 'pipe',
    });
  } catch (cause) {
    throw new Error(
      `Cannot read the released commit ${commit} from git. This needs a clone with its history: ` +
        'run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`.',
      { cause },
    );
  }
  execFileSync('tar', ['-xf', archive, '-C', dir]);
}

function compile(dir) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const project = join(dir, 'libs/delay-queue/tsconfig.esm.json');
  execFileSync(process.execPath, [tsc, '-p', project, ...EMIT_ONLY], { stdio: 'inherit' });
}

/** Builds a commit as ESM unless it is in the cache, and returns the path of its entry point. */
export function buildRelease(commit = RELEASES.at(-1), cache = CACHE) {
  const entry = join(cache, commit, 'dist/esm/index.js');
  if (existsSync(entry)) return entry;

  // Built aside and then renamed, so that no process ever sees half a build.
  mkdirSync(cache, { recursive: true });
  const draft = mkdtempSync(join(cache, 'draft-'));
  try {
    extract(commit, draft);
    compile(draft);
    renameSync(draft, join(cache, commit));
  } catch (error) {
    // The rename fails if another process has finished first.
    if (!existsSync(entry)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return entry;
}

/** What a release exports. It runs on this checkout's Nest, ioredis and other packages. */
export const importRelease = (commit) => import(pathToFileURL(buildRelease(commit)).href);

/** What one of `BUILDS` exports. */
export const importBuild = (build) =>
  build === 'released' ? importRelease() : import('nestjs-delay-queue');
