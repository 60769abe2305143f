// Builds released commits from git history, for the benchmark, the chaos run and the dumps.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

/** The commit of each release. */
export const RELEASES = {
  '0.1.0': '75c1cfba80f345b30116c1921169564a8a44c4e0',
  '0.2.0': 'a42161e47e6f3e8f96c002a01831a2ed36292713',
};
const LATEST = Object.values(RELEASES).at(-1);

/** What `--build` can name: the working tree, or the latest release. */
export const BUILDS = ['current', 'released'];

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** From here, a build's imports find this checkout's packages. */
const CACHE = join(ROOT, 'node_modules/.cache/releases');
const SOURCES = ['package.json', 'tsconfig.json', 'libs/delay-queue', 'scripts'];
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
  const bundler = join(dir, 'scripts/bundle-lua.mjs');
  if (existsSync(bundler)) execFileSync(process.execPath, [bundler]);
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const project = join(dir, 'libs/delay-queue/tsconfig.esm.json');
  execFileSync(process.execPath, [tsc, '-p', project, ...EMIT_ONLY], { stdio: 'inherit' });
}

/** Builds a commit as ESM unless it is in the cache, and returns the path of its entry point. */
export function buildRelease(commit = LATEST, cache = CACHE) {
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
