import { symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { outputOf, ownedFolder } from '../../support/owned-process.mjs';

const schemaFor = (provider) => `
generator client {
  provider = "prisma-client"
  output   = "client"
}
datasource db {
  provider = "${provider}"
}
model Order {
  id String @id
}
`;

/** Generates a client in a temporary folder, with no network, and resolves to its main file. */
export async function generatePrismaClient(provider = 'postgresql') {
  const dir = ownedFolder('dq-prisma-');
  symlinkSync(resolve('node_modules'), join(dir, 'node_modules'));
  writeFileSync(join(dir, 'package.json'), '{ "type": "module" }');
  writeFileSync(join(dir, 'schema.prisma'), schemaFor(provider));
  // Only migrations run the schema engine, but the CLI downloads it unless it is given a file.
  const engine = join(dir, 'no-engine');
  writeFileSync(engine, '', { mode: 0o755 });
  const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: engine, CHECKPOINT_DISABLE: '1' };
  const cli = resolve('node_modules/prisma/build/index.js');
  await outputOf(process.execPath, [cli, 'generate', '--no-hints'], { cwd: dir, env });
  return join(dir, 'client', 'client.ts');
}
