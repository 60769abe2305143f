// node test/format/make-dump.mjs <name>
// Builds the dump's commits from git history, and has them fill a Redis by its recipe. It refuses to
// replace a dump, since each stands for data that users already have.
import { writeFileSync } from 'node:fs';
import { Redis } from 'ioredis';
import { fail } from '../../scripts/support/commands.mjs';
import { startPostgres } from '../support/postgres-server.mjs';
import { startRedis } from '../support/redis-server.mjs';
import { RELEASES } from '../support/released.mjs';
import { fileOf, takeDump, takeSqlDump } from './dump.mjs';
import { format1 } from './recipes/format-1.mjs';
import { format2 } from './recipes/format-2.mjs';
import { leftByDeploy, leftByFirst } from './recipes/left-by-0.1.mjs';
import { leftBySecond } from './recipes/left-by-0.2.mjs';
import { outboxLeftBySecond } from './recipes/outbox-left-by-0.2.mjs';
import { results } from './recipes/results.mjs';
import { openBuild } from './recipes/support.mjs';
import { tracked } from './recipes/tracked.mjs';

/**
 * Each dump's recipe, and the commits that made it. The recipe is given a build of each, and one
 * of the outbox the URL of a PostgreSQL too.
 */
const DUMPS = {
  'format-1': [format1, 'f701660ff4b7da0d485c5f08778f1699c1238afe'],
  'format-2': [format2, '55916ea49082d82daa41f57b06344e8bcc723793'],
  tracked: [tracked, 'da7f36e36560d86da1ba5c1a80145555bc360a74'],
  'left-by-0.1': [leftByFirst, RELEASES['0.1.0']],
  'left-by-0.1-and-0.2': [leftByDeploy, RELEASES['0.1.0'], RELEASES['0.2.0']],
  'left-by-0.2': [leftBySecond, RELEASES['0.2.0']],
  'outbox-left-by-0.2': [outboxLeftBySecond, RELEASES['0.2.0']],
  results: [results, RELEASES['0.2.0'], '9fc9ffe15e3f4974e4826ae25897126ddf550c8d'],
};

const name = process.argv[2];
if (!Object.hasOwn(DUMPS, name)) fail(`Name one of these: ${Object.keys(DUMPS).join(', ')}.`);
const [recipe, ...commits] = DUMPS[name];

const server = await startRedis();
const postgres = name.startsWith('outbox') ? await startPostgres() : undefined;
const client = new Redis(server.url, { protocol: 2 });
const builds = await Promise.all(commits.map((commit) => openBuild(commit, server.url, client)));
try {
  await recipe(...builds, ...(postgres ? [postgres.url] : []));
  const text = `${JSON.stringify(await takeDump(client), null, 2)}\n`;
  writeFileSync(fileOf(name), text, { flag: 'wx' });
  if (postgres) writeFileSync(fileOf(name, 'sql'), takeSqlDump(postgres.url), { flag: 'wx' });
} finally {
  for (const build of builds) await build.close();
  client.disconnect();
  await server.stop();
  await postgres?.stop();
}
