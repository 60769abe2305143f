import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ownedFolder } from '../support/owned-process.mjs';
import { startRedis } from '../support/redis-server.js';
import {
  copyCheckout,
  createApp,
  expectMainJob,
  expectOutboxJob,
  HOSTS,
  install,
  INSTALL_TIMEOUT_MS,
  manifest,
  run,
  tool,
} from './support.js';

const scratch = ownedFolder('dq-tarball-');
const tarball = join(scratch, `${manifest.name}-${manifest.version}.tgz`);
const optionalPeers = Object.keys(manifest.peerDependenciesMeta);
const entryPoints = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => manifest.name + path.slice(1));

beforeAll(async () => {
  const copy = copyCheckout(join(scratch, 'checkout'));
  // git-url.spec.ts shows that the package builds itself.
  cpSync('dist', join(copy, 'dist'), { recursive: true });
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
  await run(copy, 'npm', 'pack', '--pack-destination', scratch);
}, INSTALL_TIMEOUT_MS);

test('it holds the two builds and the papers, and nothing else', async () => {
  const files = (await run(scratch, 'tar', '-tf', tarball)).trim().split('\n');
  const expected = /^package\/(dist\/(esm|cjs)\/|README|LICENSE$|package\.json$)/;
  expect(files).toContain('package/LICENSE');
  expect(files.filter((file) => !expected.test(file))).toEqual([]);
});

test('publint finds nothing', async () => {
  expect(await tool(scratch, 'publint', '--strict', '--level=warning', tarball)).toContain(
    'All good',
  );
}, 120_000);

test('the types are right under every module resolution', async () => {
  expect(await tool(scratch, 'attw', '--no-definitely-typed', tarball)).toContain(
    'No problems found',
  );
}, 120_000);

describe.each([
  ['Nest 12 ESM', HOSTS.esm, 12],
  ['Nest 11 CommonJS', HOSTS.commonjs, 11],
])('in a %s app', (_, host, major) => {
  const dir = join(scratch, host.type);
  const evaluate = (code, ...flags) =>
    run(dir, process.execPath, ...flags, '--input-type=commonjs', '--eval', code);
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
    await createApp(dir, host, tarball);
  }, INSTALL_TIMEOUT_MS);
  afterAll(() => redis.stop());

  test('the main job runs without any optional peer', async () => {
    expect(optionalPeers).toContain('pg');
    expect(optionalPeers.filter((name) => existsSync(join(dir, 'node_modules', name)))).toEqual([]);
    await expectMainJob(dir, redis);
  }, 120_000);

  test('import and require give the same classes, so injection works across them', async () => {
    const code = `import('nestjs-delay-queue').then(({ DelayQueueService }) =>
      console.log(DelayQueueService === require('nestjs-delay-queue').DelayQueueService))`;
    expect(await evaluate(code)).toBe('true\n');
  });

  describe('with the optional peers', () => {
    beforeAll(() => {
      const peers = optionalPeers.map((name) =>
        /^@nestjs/.test(name) ? `${name}@${major}` : name,
      );
      return install(dir, ...peers);
    }, INSTALL_TIMEOUT_MS);

    test(
      'the outbox compiles without @types/pg, and runs',
      () => expectOutboxJob(dir, redis),
      120_000,
    );

    // Without require(esm), as under ts-jest, Node takes the CommonJS build.
    const [build, ...flags] =
      host.type === 'module' ? ['esm'] : ['cjs', '--no-experimental-require-module'];

    test.each(entryPoints)(`%s loads from the ${build} build`, async (name) => {
      const code = `console.log(require.resolve('${name}'), Object.keys(require('${name}')).length)`;
      expect(await evaluate(code, ...flags)).toMatch(new RegExp(`/dist/${build}/.* [1-9]`));
    });
  });
});

test(
  'the outbox runs on the oldest Nest and the oldest pg',
  async () => {
    const dir = await createApp(join(scratch, 'oldest'), HOSTS.oldest, tarball);
    const redis = await startRedis();
    await expectOutboxJob(dir, redis).finally(redis.stop);
  },
  INSTALL_TIMEOUT_MS,
);
