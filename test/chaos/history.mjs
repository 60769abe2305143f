import { appendFileSync, createReadStream, openSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The machine's clock, which is Redis's too, however a process's own is set wrong later. */
export const trueNow = Date.now;

/**
 * One process's history, as lines of JSON arrays. Await `record` before acting on what it says:
 * the kernel then has the line, and SIGKILL cannot take it back.
 */
export function openHistory(dir, name) {
  const file = openSync(join(dir, `${name}.jsonl`), 'a');
  // A process and those that replace it differ only after the dot.
  const [by] = name.split('.');
  let events = [];
  let written;
  const write = () => {
    const line = `${JSON.stringify(events)}\n`;
    events = [];
    written = undefined;
    appendFileSync(file, line);
  };
  return function record(event) {
    events.push({ at: trueNow(), by, ...event });
    return (written ??= Promise.resolve().then(write));
  };
}

/** Each process's events in order. A line that a kill cut short was never acted on. */
export async function readHistories(dir, visit) {
  for (const name of readdirSync(dir)) {
    let unfinished = '';
    for await (const chunk of createReadStream(join(dir, name), 'utf8')) {
      const lines = (unfinished + chunk).split('\n');
      unfinished = lines.pop();
      for (const line of lines) for (const event of JSON.parse(line)) visit(event);
    }
  }
}
