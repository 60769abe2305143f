import { join } from 'node:path';
import { buildLibrary } from '../../../scripts/support/setup.mjs';
import { ownedFolder } from '../owned-process.mjs';
import { tuneForShortRuns } from '../short-runs.mjs';

let scratch;

export default function setUp() {
  tuneForShortRuns();
  // Tests import the library's source, but the processes that they start run `dist`.
  if (!process.env.KEEP_DIST) buildLibrary();
  // Workers inherit it, so what any test or tool leaves in a temporary folder goes with this run.
  process.env.TMPDIR = scratch ??= ownedFolder('dq-');
  process.env.POSTGRES_TEMPLATE = join(scratch, 'dq-postgres-template');
  process.env.MYSQL_TEMPLATE = join(scratch, 'dq-mysql-template');
}
