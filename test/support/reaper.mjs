// Ends the processes and removes the folders of the process that started it: see owned-process.mjs.
// It waits for its input to end, which the system sees to however that process dies.
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { killGroup } from './kill-group.mjs';

let owned = { pids: [], folders: [] };
for await (const line of createInterface({ input: process.stdin })) owned = JSON.parse(line);

owned.pids.forEach(killGroup);
// A process may still write for a moment after it was killed.
for (const folder of owned.folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
