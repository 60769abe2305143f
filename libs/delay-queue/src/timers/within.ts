import { systemClock } from './clock.js';

/** Resolves to `undefined` if the work outlasts `ms`. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = systemClock.callAt(performance.now() + ms, () => resolve(undefined));
    work.then(resolve, reject).finally(cancel).catch(reject);
  });
}
