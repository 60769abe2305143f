import { readCount, readOptions, refuse } from './arguments.js';
import { readDuration } from './duration.js';
import { quote } from './log.js';

export interface RateLimit {
  readonly max: number;
  readonly perMs: number;
}

/** What holds one group or one pool back. */
export interface Limits {
  readonly concurrency?: number;
  readonly rateLimit?: RateLimit;
}

export const LIMIT_KEYS = ['concurrency', 'rateLimit'] as const;

export function readRateLimit(value: unknown, name: string): RateLimit {
  const { max, per } = readOptions(value, name, ['max', 'per']);
  return {
    max: readCount(max, `${name}.max`, { max: 1_000_000 }),
    perMs: readDuration(per, `${name}.per`),
  };
}

export function assertPool(name: string, pools: ReadonlyMap<string, unknown>): void {
  if (pools.has(name)) return;
  const names = [...pools.keys()].map(quote).join(', ') || 'it has none';
  refuse('pool', `one of the module's \`pools\` (${names})`, name);
}

/** `path` starts each option's name in an error. */
export function readLimits(
  { concurrency, rateLimit }: { concurrency?: unknown; rateLimit?: unknown },
  path: string,
  leastConcurrency: number,
): Limits {
  return {
    ...(concurrency !== undefined && {
      concurrency: readCount(concurrency, `${path}concurrency`, { min: leastConcurrency }),
    }),
    ...(rateLimit !== undefined && { rateLimit: readRateLimit(rateLimit, `${path}rateLimit`) }),
  };
}
