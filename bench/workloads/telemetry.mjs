// Workloads of the comparison, which also check that an SDK got a span for every message.
import assert from 'node:assert/strict';
import * as compared from './compared.mjs';

const checked = (work, spanName) => async (context) => {
  const result = await work(context);
  const { exported } = await import(`../subjects/${context.subject}.mjs`);
  if (exported) {
    const { spans, metrics } = await exported();
    assert.equal(spans[spanName], result.messages);
    assert.ok(metrics > 0, 'metrics must be recorded too');
  }
  return result;
};

export const scheduleOne = checked(compared.scheduleOne, 'send orders');
export const schedule = checked(compared.schedule, 'send orders');
export const drainOne = checked(compared.drainOne, 'process orders');
export const drainWide = checked(compared.drainWide, 'process orders');
