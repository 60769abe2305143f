// What a consumer costs Redis while nothing is scheduled.
import { NAMES, table } from './format.mjs';
import { runTrial, withServers } from './launch.mjs';

const CASES = Object.keys(NAMES).flatMap((subject) => [1, 50].map((topics) => [subject, topics]));

/** Side by side, since they count commands and use next to no CPU. */
export function idle() {
  return withServers(CASES.length, async (servers) => {
    const rows = CASES.map(async ([subject, topics], at) => {
      const trial = { subject, server: servers[at], args: [topics] };
      const { sent, run } = await runTrial('idle', 'idle', trial);
      return [NAMES[subject], topics, sent, run];
    });
    const head = ['Queue', 'Topics', 'Commands sent', 'With those inside scripts'];
    return table(head, await Promise.all(rows));
  });
}
