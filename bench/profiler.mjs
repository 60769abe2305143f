import { writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';

const SAMPLE_MICROSECONDS = 500;

/** A `measure` that leaves V8's profile of the work, and Redis's statistics of it, at `path`. */
export const profiling = (redis, path) => async (work) => {
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.setSamplingInterval', { interval: SAMPLE_MICROSECONDS });
  await redis.config('RESETSTAT');
  await session.post('Profiler.start');
  const result = await work();
  const { profile } = await session.post('Profiler.stop');
  writeFileSync(`${path}.commandstats`, await redis.info('commandstats'));
  writeFileSync(`${path}.cpuprofile`, JSON.stringify(profile));
  return result;
};
