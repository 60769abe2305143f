// The load generator. Its parent sends a number of connections and a duration, and gets the results.
import assert from 'node:assert/strict';
import autocannon from 'autocannon';
import { PAYLOAD, percentile } from './tools.mjs';

const REQUEST = {
  url: JSON.parse(process.argv[2]).url,
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify({ note: PAYLOAD }),
};

process.on('message', async ({ connections, durationMs }) => {
  // autocannon's own percentiles are in whole milliseconds.
  const tookMs = [];
  let firstMs, lastMs;
  // It stops at the first of its samples after the duration.
  const run = autocannon({ ...REQUEST, connections, duration: durationMs / 1000, sampleInt: 100 });
  run.on('response', (_client, _status, _bytes, responseMs) => {
    tookMs.push(responseMs);
    lastMs = performance.now();
    firstMs ??= lastMs - responseMs;
  });
  const { errors, non2xx } = await run;
  assert.deepEqual({ errors, non2xx }, { errors: 0, non2xx: 0 });
  process.send({
    answered: tookMs.length,
    rate: (tookMs.length / (lastMs - firstMs)) * 1000,
    p99Ms: percentile(tookMs, 0.99),
  });
});
process.once('disconnect', () => process.exit());
process.send('ready');
