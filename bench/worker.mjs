// The worker of a queue that is fed through a database. Its parent sends a count, and once that many
// handlers have started, it answers with each one's id and time.
import assert from 'node:assert/strict';
import { machineMs, PAYLOAD } from './tools.mjs';

const { subject, ...servers } = JSON.parse(process.argv[2]);
const { startWorker } = await import(`./subjects/${subject}.mjs`);

const starts = [];
let awaited = Infinity;

function answerIfDone() {
  if (starts.length < awaited) return;
  awaited = Infinity;
  process.send(starts.splice(0));
}

await startWorker(servers, (id, payload) => {
  starts.push([id, machineMs()]);
  assert.equal(payload, PAYLOAD);
  answerIfDone();
});
process.on('message', (count) => {
  awaited = count;
  answerIfDone();
});
process.once('disconnect', () => process.exit());
process.send('ready');
