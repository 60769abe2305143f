import { startSteps } from '../groups/support.js';

export const INVALID = { name: 'InvalidArgumentError' };
export const LATER = { delay: '1h' };

/** What sends a topic through each set of scripts: a title, its messages' placement, its handler's settings. */
export const KINDS = [
  ['a plain topic', {}, {}],
  ['a grouped topic', { group: 'g' }, {}],
  ['a tracked topic', {}, { history: { for: '1h' } }],
  ['a grouped and tracked topic', { group: 'g' }, { history: { for: '1h' } }],
];

/** Every step of a walk. `take(cursor)` takes one. */
export async function stepsOf(take) {
  const steps = [await take(undefined)];
  while ('cursor' in steps.at(-1)) steps.push(await take(steps.at(-1).cursor));
  return steps;
}

export const findSteps = (admin, search?) =>
  stepsOf((cursor) => admin.findIds('t', { ...search, cursor }));

/** The ids that a whole walk of `t` finds, sorted. One that is found twice is there twice. */
export const foundIds = async (admin, search?) =>
  (await findSteps(admin, search)).flatMap(({ ids }) => ids).sort();

/** The same for its groups, with `null` first. */
export const listedGroups = async (admin) =>
  (await stepsOf((cursor) => admin.listGroups('t', { cursor })))
    .flatMap(({ groups }) => groups)
    .sort((a, b) => ((a.group ?? '') < (b.group ?? '') ? -1 : 1));

/** An app with no handler, whose attempts on `t` die at their first failure. */
export async function startTaking(options) {
  const app = await startSteps(options, { handlerDefaults: { retry: false } });
  async function run(id, more?) {
    await app.queue.schedule('t', id, { id, delay: 0, ...more });
    await app.next();
  }
  async function kill(id, more?) {
    await run(id, more);
    await app.end(id, new Error('boom'));
  }
  return { ...app, run, kill };
}
