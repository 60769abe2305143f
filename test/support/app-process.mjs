import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { spawnOwned } from './owned-process.mjs';
import { inbox, until } from './waiting.mjs';

const REPORT_TIMEOUT_MS = 60_000;

/**
 * Runs an app of ./apps in a process of its own, on the built library. The app reads `settings`,
 * and may print `lines`, send `reports` and answer calls: see apps/parent.mjs.
 */
export function startAppProcess(name, settings) {
  const script = fileURLToPath(new URL(`apps/${name}.mjs`, import.meta.url));
  const child = spawnOwned(process.execPath, ['--expose-gc', script, JSON.stringify(settings)], {
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  const lines = inbox();
  createInterface({ input: child.stdout }).on('line', lines.push);
  const reports = [];
  child.on('message', (report) => reports.push(report));
  let hasExited = false;
  const exited = once(child, 'close').then(([code, signal]) => {
    hasExited = true;
    return { code, signal };
  });

  const find = (type, details) =>
    reports.find(
      (report) =>
        report.type === type &&
        Object.entries(details).every(([name, value]) => report[name] === value),
    );
  /** The first report of this type with these details, whether it has come yet or not. */
  const reported = (type, details = {}) =>
    until(() => {
      const report = find(type, details);
      if (!report && hasExited) throw new Error(`The app exited before it reported '${type}'.`);
      return report;
    }, REPORT_TIMEOUT_MS);

  let calls = 0;
  async function call(name, ...args) {
    const number = ++calls;
    child.send({ number, name, args });
    const { value, error } = await reported('answer', { number });
    if (error) throw Object.assign(new Error(), error);
    return value;
  }

  return {
    lines,
    reports,
    reported,
    call,
    exited,
    signal: (name) => child.kill(name),
    /** Sends the signal, and resolves once the process has gone. */
    kill: (name = 'SIGKILL') => (child.kill(name), exited),
  };
}
