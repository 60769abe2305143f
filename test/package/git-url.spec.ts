import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ownedFolder } from '../support/owned-process.mjs';
import { installedSuite } from './installed.suite.js';
import { copyCheckout, HOSTS, run } from './support.js';

/** Without an address, npm reads the list of a package's versions to find one, which doubles its work. */
async function addAddressesToLockfile(dir) {
  const registry = (await run(dir, 'npm', 'config', 'get', 'registry')).trim().replace(/\/$/, '');
  const file = join(dir, 'package-lock.json');
  const lockfile = JSON.parse(readFileSync(file, 'utf8'));
  for (const [path, entry] of Object.entries(lockfile.packages)) {
    if (!entry.integrity) continue;
    const name = entry.name ?? path.split('node_modules/').at(-1);
    entry.resolved = `${registry}/${name}/-/${basename(name)}-${entry.version}.tgz`;
  }
  writeFileSync(file, JSON.stringify(lockfile));
}

async function commitCheckout() {
  const repository = copyCheckout(join(ownedFolder('dq-git-'), 'repository'));
  await addAddressesToLockfile(repository);
  const config = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgsign=false'];
  const git = (...args) =>
    run(repository, 'git', ...config.flatMap((item) => ['-c', item]), ...args);
  await git('init');
  await git('add', '.');
  await git('commit', '-m', 'Snapshot');
  return `git+${pathToFileURL(repository)}`;
}

describe('in a Nest 12 ESM app, for which the package has built itself from a git URL', () =>
  installedSuite(HOSTS.esm, 12, commitCheckout));
