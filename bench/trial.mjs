// One measurement in a process of its own. Its argument is JSON, and so is what it prints.
import { Redis } from 'ioredis';

const { file, work, subject, port, postgres, mysql, args, profilePath } = JSON.parse(
  process.argv[2],
);
const { open } = await import(`./subjects/${subject}.mjs`);
const workloads = await import(`./workloads/${file}.mjs`);
const redis = port && new Redis(port, '127.0.0.1');

/** A workload of the comparison wraps its timed part in this. */
const measure = profilePath && (await import('./profiler.mjs')).profiling(redis, profilePath);

const result = await workloads[work](
  { open: (topic) => open(port, topic), redis, port, postgres, mysql, subject, measure },
  ...args,
);
process.stdout.write(JSON.stringify(result), () => process.exit(0));
