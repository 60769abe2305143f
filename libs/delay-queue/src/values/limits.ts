import { readCount, readOptions } from './arguments.js';
import { readDuration } from './duration.js';

export interface RateLimit {
  readonly max: number;
  readonly perMs: number;
}

/** What holds one group back. */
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
