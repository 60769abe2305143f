import { join } from 'node:path';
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

test(
  'installed from a git URL, the package builds itself and runs the main job',
  async () => {
    const repository = copyCheckout(join(scratch, 'repository'));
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
    await expectMainJob(app, redis);
  },
  INSTALL_TIMEOUT_MS,
);
