import { until } from '../../support/waiting.mjs';
import { FAR } from '../times.mjs';
import { leaveDuplicates } from './duplicates.mjs';

const HOURLY = { repeat: { every: '1h' } };

async function leaveDeclarations({ startHandler }) {
  const declare = async (topic, options, act) => {
    const { queue, close } = await startHandler(topic, options);
    await act?.(queue);
    await close();
  };
  await declare('declared', HOURLY);
  await declare('named', {
    repeat: { id: 'yearly', cron: '0 3 1 1 *', timeZone: 'Asia/Shanghai' },
  });
  await declare('cancelled', HOURLY, (queue) => queue.cancel('cancelled', 'repeat'));
  await declare('overruled', HOURLY, (queue) =>
    queue.repeat('overruled', 'by a call', { id: 'repeat', every: '2h' }),
  );
  await declare('ending', { repeat: { every: '1h', endAt: FAR } });
}

/** The later of two replicas has had its way. Both stop while the other's question is open. */
async function leaveQuestions({ startHandler, metaOf }) {
  const earlier = await startHandler('asked', { ...HOURLY, perGroup: { concurrency: 2 } });
  const options = { repeat: { every: '2h' }, perGroup: { ordered: true }, history: { for: '1d' } };
  await (await startHandler('asked', options)).close();
  await until(async () => {
    const { settingsAsked, settingsAnswered, declared } = await metaOf('asked');
    const { askedAt, answered } = JSON.parse(declared).repeat;
    return settingsAsked && !settingsAnswered && askedAt && !answered;
  });
  await earlier.close();
}

/** Both stop just after the later has answered. */
async function leaveAnswers({ startHandler, metaOf }) {
  const earlier = await startHandler('answered', { ...HOURLY, keepDead: { max: 9 } });
  const later = await startHandler('answered', { repeat: { every: '2h' }, keepDead: { max: 1 } });
  await until(async () => {
    const { settingsAnswered, declared } = await metaOf('answered');
    return settingsAnswered && JSON.parse(declared).repeat.answered;
  });
  await earlier.close();
  await later.close();
}

/** An `@OnDead` in an app of its own has stopped, and on one topic a handler has asked about it. */
async function leaveNoticesApart({ startHandler, startDeadHandler, metaOf }) {
  for (const topic of ['apart', 'apart-asked']) await (await startDeadHandler(topic)).close();
  const { close } = await startHandler('apart-asked');
  await until(async () => (await metaOf('apart-asked')).onDeadAsked);
  await close();
}

export async function leftBySecond(build) {
  await leaveDeclarations(build);
  await leaveQuestions(build);
  await leaveAnswers(build);
  await leaveNoticesApart(build);
  const { queue } = await build.start();
  const endAt = Date.now() + 150 * 60_000;
  await queue.repeat('twice', 'series', { id: 'series', every: '1h', endAt });
  await leaveDuplicates(build);
}
