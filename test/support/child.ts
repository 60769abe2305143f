import { startAppProcess } from './app-process.mjs';

/** Plays a scenario of apps/scenarios.mjs. `ended` resolves to its signal or its exit code. */
export function startChild(scenario, options) {
  const child = startAppProcess('scenarios', { scenario, options });
  return { ...child, ended: child.exited.then(({ code, signal }) => signal ?? code) };
}
