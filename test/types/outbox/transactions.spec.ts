import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { generatePrismaClient } from '../../outbox/drivers/prisma-client.js';
import { ownedFolder, runOwned } from '../../support/owned-process.mjs';

it("takes each library's transaction with no cast, and refuses wrong payloads", async () => {
  const project = join(ownedFolder('dq-types-'), 'tsconfig.json');
  const compilerOptions = {
    rootDir: '/',
    typeRoots: [resolve('node_modules/@types')],
    paths: { 'prisma-client': [await generatePrismaClient()] },
  };
  const include = [resolve('test/types/outbox/*.fixture.ts')];
  const base = resolve('test/types/tsconfig.json');
  writeFileSync(project, JSON.stringify({ extends: base, compilerOptions, include }));

  const args = ['node_modules/typescript/bin/tsc', '-p', project];
  const { code, stdout } = await runOwned(process.execPath, args);
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
}, 180_000);
