import { Script } from '../connection/script.js';
import type { Operation } from '../lanes/operation.js';
import * as lua from '../lua/bundle.generated.js';
import { single } from './single.js';

export const register: Operation<string, void, unknown> = {
  script: new Script(lua.registryAdd),
  maxBatch: 128,
  effect: 'repeatable',
  encode: (args) => ({ args }),
  decode: (_, names) => names.map(() => undefined),
};

/** It is never sent twice, so no copy can land late. */
export const unregister = single<[topic: string], unknown>(lua.registryRemove, 'write');

export const scanRegistry = single<[cursor: string], [string, string[]]>(lua.registryScan, 'read');
