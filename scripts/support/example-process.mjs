// Runs the built example as a process of its own. The demo and the tests both drive it.
import { once } from 'node:events';
import { spawnOwned } from '../../test/support/owned-process.mjs';
import { ROOT } from './commands.mjs';

/**
 * Resolves once the example listens, on a free loopback port. It does not inherit DATABASE_URL, which
 * many a shell has set for another app: the example would create its tables there.
 */
export async function startExample(env = {}) {
  const startMs = performance.now();
  const child = spawnOwned(process.execPath, ['build/main.js'], {
    cwd: ROOT,
    env: { ...process.env, HOST: '', PORT: '0', DATABASE_URL: '', NO_COLOR: '1', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  let output = '';
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
        const listening = /Listening on (\S+) /.exec(output);
        if (listening) resolve(listening[1]);
      });
    }
    closed.then(() => reject(new Error(`The example did not start:\n${output}`)), reject);
  });

  async function call(method, path, body) {
    const response = await fetch(url + path, {
      method,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  }

  return {
    url,
    output: () => output,
    /** A delay that outlasts a restart, however slow this machine is. */
    pastRestart: `${Math.ceil((performance.now() - startMs) / 500) + 2}s`,
    get: (path) => call('GET', path),
    post: (path, body) => call('POST', path, body),
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await closed;
    },
  };
}
