// The programs that the tests start, and how to get those that are missing.
import { existsSync } from 'node:fs';
import { announce, fail, isOnPath, run, succeeds } from './commands.mjs';

const BROWSERS = ['chromium', 'chromium-browser', 'google-chrome'];
const MAC_CHROME = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

function hasBrowser() {
  if (!process.env.CHROMIUM_PATH && existsSync(MAC_CHROME)) process.env.CHROMIUM_PATH = MAC_CHROME;
  return Boolean(process.env.CHROMIUM_PATH) || BROWSERS.some(isOnPath);
}

const hasRedis = () => Boolean(process.env.REDIS_SERVER) || isOnPath('redis-server');

const PROGRAMS = [
  { name: 'redis-server', brew: 'redis', isPresent: hasRedis },
  { name: 'chromium', brew: 'google-chrome', isPresent: hasBrowser },
  { name: 'openssl', brew: 'openssl', isPresent: () => isOnPath('openssl') },
  { name: 'git', brew: 'git', isPresent: () => isOnPath('git') },
  // For `ps`, which macOS always has.
  { name: 'procps', brew: 'procps', isPresent: () => isOnPath('ps') },
];

const findMissing = () => PROGRAMS.filter(({ isPresent }) => !isPresent());

export function installPrograms() {
  const missing = findMissing();
  if (missing.length === 0) return;
  const names = missing.map(({ name }) => name);
  const apt = ['apt-get', 'install', '-y', '--no-install-recommends', ...names];
  const brew = ['brew', 'install', ...missing.map((program) => program.brew)];
  const sudo = process.getuid?.() === 0 ? [] : ['sudo'];
  const need = `The tests need ${names.join(', ')}.`;

  if (isOnPath('apt-get') && sudo.every(isOnPath)) {
    announce(`${need} Installing with: ${[...sudo, ...apt].join(' ')}`);
    const [command, ...args] = [...sudo, 'env', 'DEBIAN_FRONTEND=noninteractive'];
    // One broken source fails the update, and the install may still work.
    succeeds(command, [...args, 'apt-get', 'update', '-qq']);
    run(command, [...args, ...apt, '-qq']);
  } else if (isOnPath('brew')) {
    announce(`${need} Installing with: ${brew.join(' ')}`);
    run('brew', brew.slice(1));
  }

  if (findMissing().length > 0) {
    fail(
      `${need} Install with one of these, then run this again:\n  sudo ${apt.join(' ')}\n  ${brew.join(' ')}\n` +
        'REDIS_SERVER and CHROMIUM_PATH can name programs that are not on PATH.',
    );
  }
}
