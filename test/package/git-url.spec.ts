import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ownedFolder } from '../support/owned-process.mjs';
import { startRedis } from '../support/redis-server.js';
import {
  copyCheckout,
  createApp,
  expectMainJob,
  HOSTS,
  INSTALL_TIMEOUT_MS,
  run,
} from './support.js';

const scratch = ownedFolder('dq-git-');
let redis;
beforeAll(async () => void (redis = await startRedis()));
afterAll(() => redis.stop());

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

test(
  'installed from a git URL, the package builds itself and runs the main job',
  async () => {
    const repository = copyCheckout(join(scratch, 'repository'));
    await addAddressesToLockfile(repository);
    const config = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgsign=false'];
    const git = (...args) =>
      run(repository, 'git', ...config.flatMap((item) => ['-c', item]), ...args);
    await git('init');
    await git('add', '.');
    await git('commit', '-m', 'Snapshot');

    const app = await createApp(
      join(scratch, 'app'),
      HOSTS.esm,
      `git+${pathToFileURL(repository)}`,
    );
    // tarball.spec.ts checks the declarations themselves.
    await expectMainJob(app, redis, '--skipLibCheck');
  },
  INSTALL_TIMEOUT_MS,
);
