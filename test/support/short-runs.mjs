import { fileURLToPath } from 'node:url';

const PRELOAD = fileURLToPath(new URL('late-optimizer.cjs', import.meta.url));
const OPTIONS = `--require ${JSON.stringify(PRELOAD)}`;

/** Makes every Node that is started from here on, at any depth, spend less CPU on a short run. */
export function tuneForShortRuns() {
  const { NODE_OPTIONS = '' } = process.env;
  if (!NODE_OPTIONS.includes(OPTIONS)) process.env.NODE_OPTIONS = `${OPTIONS} ${NODE_OPTIONS}`;
}
