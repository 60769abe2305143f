// Ends the processes and removes the folders of the process that started it: see owned-process.mjs.
// It waits for its input to end, which the system sees to however that process dies.
import { existsSync, rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { killGroup } from './kill-group.mjs';

const SWEEP_EVERY_MS = 100;
const MAX_SWEEPS = 300;
/** The workers of a killed jest, and their children, live on for a moment and write folders anew. */
const QUIET_SWEEPS = 20;

let owned = { pids: [], folders: [] };
for await (const line of createInterface({ input: process.stdin })) owned = JSON.parse(line);

/** Returns whether there was anything to remove. */
function sweep() {
  const found = owned.folders.filter(existsSync);
  for (const folder of found) {
    try {
      rmSync(folder, { recursive: true, force: true });
    } catch {
      // A file was added meanwhile, which `maxRetries` would not look for. The next sweep does.
    }
  }
  return found.length > 0;
}

owned.pids.forEach(killGroup);
for (let sweeps = 0, quiet = 0; sweeps < MAX_SWEEPS; sweeps++) {
  quiet = sweep() ? 0 : quiet + 1;
  if (quiet >= (owned.isAwaited ? 1 : QUIET_SWEEPS)) break;
  if (quiet > 0 || sweeps > 0) await sleep(SWEEP_EVERY_MS);
}
