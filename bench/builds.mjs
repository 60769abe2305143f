// Which code of this library a trial runs: one of `BUILDS`, or any commit by its full hash.
import { spawnSync } from 'node:child_process';
import { buildLibrary } from '../scripts/support/setup.mjs';
import * as releases from '../test/support/released.mjs';

const isNamed = (build) => releases.BUILDS.includes(build);

/** Takes a commit by any name that git knows. It is `undefined` if there is no such build. */
export function findBuild(name) {
  if (isNamed(name)) return name;
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`];
  return spawnSync('git', args, { encoding: 'utf8' }).stdout?.trim() || undefined;
}

export function prepareBuild(build) {
  if (build === 'current') buildLibrary();
  else releases.buildRelease(isNamed(build) ? undefined : build);
}

export const importBuild = (build = 'current') =>
  isNamed(build) ? releases.importBuild(build) : releases.importRelease(build);

export const nameOfBuild = (build) => (isNamed(build) ? build : build.slice(0, 7));
