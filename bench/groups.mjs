// A topic with groups: against other queues, beside a flood, and at a million.
import { figure, gain, ms, perSecond, table, times } from './format.mjs';
import { runOnFreshRedis, runTrial, withServers } from './launch.mjs';
import { inTurns } from './tools.mjs';

const OURS = 'ours-grouped';
const PEER_NAMES = { bullmq: 'BullMQ without groups', groupmq: 'groupmq' };

const size = (value) => `${figure(value)} B`;

function rateRow(label, ours, otherName, other, showRatio) {
  const against = `${otherName}: ${perSecond(other.value)}`;
  return [label, perSecond(ours.value), against, showRatio(ours.value / other.value)];
}

async function againstPeers(work, label, peers, rounds) {
  const [ours, ...others] = await inTurns([OURS, ...peers], rounds, (subject) =>
    runOnFreshRedis('groups', work, { subject }),
  );
  return peers.map((peer, at) => rateRow(label, ours, PEER_NAMES[peer], others[at], gain));
}

/** Memory does not vary from run to run. */
async function bytes() {
  const run = async (work, subject) => (await runOnFreshRedis('groups', work, { subject })).value;
  const named = await run('bytes', OURS);
  const generated = await run('bytesGenerated', OURS);
  const peer = await run('bytes', 'groupmq');
  return [
    ['Redis bytes per message', size(named), `groupmq: ${size(peer)}`, gain(peer / named)],
    ['The same, with generated ids', size(generated), '', ''],
  ];
}

function quiet(rounds) {
  return withServers(1, async ([server]) => {
    const [limited, unlimited] = await inTurns(['limited', 'unlimited'], rounds, (limit) =>
      runTrial('groups', 'quietGroup', { subject: OURS, server, args: [limit] }),
    );
    return [
      ['p99 lateness of a quiet group, beside a million due', ms(limited.value), '', ''],
      ['The same, with no limit on a group', ms(unlimited.value), '', ''],
    ];
  });
}

function million(rounds) {
  const works = ['thousandGroups', 'millionGroups', 'millionHeld'];
  return withServers(works.length, async (servers) => {
    const [base, many, held] = await inTurns(works, rounds, (work) =>
      runTrial('groups', work, { subject: OURS, server: servers[works.indexOf(work)] }),
    );
    const row = (label, result) => rateRow(label, result, '1,000 groups', base, times);
    return [row('drain, a million groups', many), row('drain, a million held in one group', held)];
  });
}

/** Each resolves to rows of the table. */
const PARTS = {
  schedule: (rounds) => againstPeers('schedule', 'schedule, 100 callers', ['bullmq'], rounds),
  drain: (rounds) => againstPeers('drainWide', 'drain', ['bullmq', 'groupmq'], rounds),
  bytes,
  quiet,
  million,
};
export const GROUPS_WORKS = Object.keys(PARTS);

export async function groups(rounds, works) {
  const rows = [];
  for (const [at, work] of works.entries()) {
    console.log(`${work} (${at + 1} of ${works.length})`);
    rows.push(...(await PARTS[work](rounds)));
  }
  return table(['Work', 'With groups', 'Against', 'Ratio'], rows);
}
