import { startAppProcess } from '../../support/app-process.mjs';
import { afterTest } from './rig.js';

/** Boots support/apps/driven.mjs, which handles the topic 'jobs', for the length of one test. */
export async function startChild(options, settings = {}) {
  const child = startAppProcess('driven', { options, ...settings });
  afterTest(child.kill);
  if (!settings.mayCrashAtBoot) await child.reported('ready');
  return child;
}
