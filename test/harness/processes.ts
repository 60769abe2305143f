import { outputOf } from '../support/owned-process.mjs';

/** The living processes. Where nothing collects orphans, dead ones stay listed, as zombies. */
export async function listProcesses() {
  const columns = ['pid=', 'ppid=', 'stat=', 'args='].flatMap((column) => ['-o', column]);
  const text = await outputOf('ps', ['-A', '-ww', ...columns]);
  return [...text.matchAll(/^ *(\d+) +(\d+) +[^Z ]\S* +(.*)$/gm)].map(
    ([, pid, parent, command]) => ({
      pid: Number(pid),
      parent: Number(parent),
      command,
    }),
  );
}

/** Each process comes before its own children. */
export const descendantsOf = (pid, all) =>
  all
    .filter(({ parent }) => parent === pid)
    .flatMap((one) => [one, ...descendantsOf(one.pid, all)]);
