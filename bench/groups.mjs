// A topic with groups: against other queues, beside a flood, and at a million.
import { figure, ms, perSecond, table, times, verdict } from './format.mjs';
import { runOnFreshRedis, runTrial, withServers } from './launch.mjs';
import { inTurns } from './tools.mjs';

const OURS = 'ours-grouped';
const PEER_NAMES = { bullmq: 'BullMQ without groups', groupmq: 'groupmq' };

const size = (value) => `${figure(value)} B`;

/** `targets` are the ratio that must be reached, and the one aimed at. */
function rateRow(label, ours, otherName, other, targets) {
  const ratio = ours.value / other.value;
  return [
    label,
    perSecond(ours.value),
    `${otherName}: ${perSecond(other.value)}`,
    times(ratio),
    ...targets.map((target) => verdict(times(target), ratio >= target)),
  ];
}

/** `targets` are the value that must not be passed, and the one aimed at. */
function costRow(label, { value }, show, targets, beside = '') {
  const verdicts = targets.map((target) => verdict(show(target), value <= target));
  return [label, show(value), beside, '', ...verdicts];
}

async function againstPeers(work, label, peers, targets, rounds) {
  const [ours, ...others] = await inTurns([OURS, ...peers], rounds, (subject) =>
    runOnFreshRedis('groups', work, { subject }),
  );
  return peers.map((peer, at) => rateRow(label, ours, PEER_NAMES[peer], others[at], targets));
}

/** Memory does not vary from run to run. */
async function bytes() {
  const run = (work, subject) => runOnFreshRedis('groups', work, { subject });
  const named = await run('bytes', OURS);
  const generated = await run('bytesGenerated', OURS);
  const peer = await run('bytes', 'groupmq');
  const targets = [550, 450];
  return [
    costRow('Redis bytes per message', named, size, targets, `groupmq: ${size(peer.value)}`),
    costRow('The same, with generated ids', generated, size, targets),
  ];
}

function quiet(rounds) {
  return withServers(1, async ([server]) => {
    const [limited, unlimited] = await inTurns(['limited', 'unlimited'], rounds, (limit) =>
      runTrial('groups', 'quietGroup', { subject: OURS, server, args: [limit] }),
    );
    const targets = [50, 10];
    return [
      costRow('p99 lateness of a quiet group, beside a million due', limited, ms, targets),
      costRow('The same, with no limit on a group', unlimited, ms, targets),
    ];
  });
}

function million(rounds) {
  const works = ['thousandGroups', 'millionGroups', 'millionHeld'];
  return withServers(works.length, async (servers) => {
    const [base, many, held] = await inTurns(works, rounds, (work) =>
      runTrial('groups', work, { subject: OURS, server: servers[works.indexOf(work)] }),
    );
    const row = (label, result) => rateRow(label, result, '1,000 groups', base, [0.5, 1]);
    return [row('drain, a million groups', many), row('drain, a million held in one group', held)];
  });
}

/** Each resolves to rows of the table. */
const PARTS = {
  schedule: (rounds) =>
    againstPeers('schedule', 'schedule, 100 callers', ['bullmq'], [2, 4], rounds),
  drain: (rounds) => againstPeers('drainWide', 'drain', ['bullmq', 'groupmq'], [1.5, 4], rounds),
  bytes,
  quiet,
  million,
};
export const GROUPS_WORKS = Object.keys(PARTS);

export async function groups(rounds, works = GROUPS_WORKS) {
  const rows = [];
  for (const [at, work] of works.entries()) {
    console.log(`${work} (${at + 1} of ${works.length})`);
    rows.push(...(await PARTS[work](rounds)));
  }
  return table(['Work', 'With groups', 'Against', 'Ratio', 'Must reach', 'Aim'], rows);
}
