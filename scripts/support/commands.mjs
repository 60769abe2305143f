import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const announce = (text) => console.error(`\n== ${text}`);

export function fail(text) {
  console.error(`\n${text}`);
  process.exit(1);
}

export const isOnPath = (program) =>
  (process.env.PATH ?? '').split(delimiter).some((dir) => existsSync(join(dir, program)));

/** Runs a command in the checkout, showing its output, and says whether it succeeded. */
export function succeeds(command, args, options) {
  // On Windows, npm is a batch file.
  const shell = process.platform === 'win32' && command === 'npm';
  const result = spawnSync(command, args, { cwd: ROOT, stdio: 'inherit', shell, ...options });
  if (result.error) console.error(result.error.message);
  return result.status === 0;
}

export function run(command, args, options) {
  if (!succeeds(command, args, options)) fail(`Failed: ${command} ${args.join(' ')}`);
}
