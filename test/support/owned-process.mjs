// Processes and folders that end with this process, even if it is killed with SIGKILL.
// No handler runs then, so a second process, reaper.mjs, keeps the list and does the work.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { HAS_GROUPS, killGroup } from './kill-group.mjs';

const REAPER = fileURLToPath(new URL('reaper.mjs', import.meta.url));

const pids = new Set();
const folders = new Set();
let reaper;

function startReaper() {
  // Detached, so that Ctrl-C does not reach it.
  const child = spawn(process.execPath, [REAPER], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.unref();
  child.stdin.unref();
  // Under jest, the owner is the test file: see jest/environment.mjs.
  globalThis.afterTestFile?.(endOwned);
  return child;
}

function tellReaper(isAwaited = false) {
  reaper ??= startReaper();
  reaper.stdin.write(`${JSON.stringify({ pids: [...pids], folders: [...folders], isAwaited })}\n`);
}

/** Takes on a child that leads a process group, as one that was spawned `detached` does. */
export function own(child) {
  const { pid } = child;
  // It did not start, and will emit 'error'.
  if (pid === undefined) return child;
  pids.add(pid);
  tellReaper();
  return child.once('exit', () => {
    killGroup(pid);
    if (pids.delete(pid)) tellReaper();
  });
}

/** Takes on process groups that a child has started, until the result is called. */
export function ownGroups(leaders) {
  for (const pid of leaders) pids.add(pid);
  tellReaper();
  return () => {
    if (leaders.filter((pid) => pids.delete(pid)).length > 0) tellReaper();
  };
}

/**
 * As `spawn`, but the child and whatever it starts end with this process. Nothing stands between
 * the two: `pid`, signals, exit codes and an 'ipc' channel are the child's own.
 */
export function spawnOwned(command, args, options) {
  // First, so that the child is without an owner for as short a time as possible.
  reaper ??= startReaper();
  return own(spawn(command, args, { ...options, detached: HAS_GROUPS }));
}

/** Runs an owned command to its end, and resolves to `{ code, signal, stdout, stderr }`. */
export async function runOwned(command, args, options) {
  const child = spawnOwned(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name]?.setEncoding('utf8').on('data', (text) => (output[name] += text));
  }
  const [code, signal] = await once(child, 'close');
  return { code, signal, ...output };
}

/** Resolves to what an owned command prints. If it fails, the error's `cause` is its whole result. */
export async function outputOf(command, args, options) {
  const result = await runOwned(command, args, options);
  if (result.code === 0) return result.stdout;
  const { code, signal, stdout, stderr } = result;
  const message = `${command} ${args.join(' ')} ended with ${signal ?? code}:\n${stderr}\n${stdout}`;
  throw new Error(message, { cause: result });
}

/** A new temporary folder, which is removed when this process ends, if it is still there. */
export function ownedFolder(prefix) {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  folders.add(folder);
  tellReaper();
  return folder;
}

/** Does now what the end of this process would do. */
async function endOwned() {
  if (!reaper) return;
  tellReaper(true);
  const ending = reaper;
  reaper = undefined;
  pids.clear();
  folders.clear();
  ending.ref();
  ending.stdin.end();
  await once(ending, 'exit');
}
