// One of several consumer processes. It sends its parent the id and time of each handler's start:
// at once with `isLive`, and otherwise when the parent asks. The parent can also change `callMs`.
import { setTimeout as sleep } from 'node:timers/promises';
import { boot } from './subjects/ours.mjs';
import { machineMs } from './tools.mjs';

const request = JSON.parse(process.argv[2]);
const { port, topic, isLive, concurrency = 10 } = request;
let { callMs } = request;
const starts = [];
const report = () => process.send(starts.splice(0));

function handle(id) {
  starts.push([id, machineMs()]);
  if (isLive) report();
  if (callMs) return sleep(callMs);
}

await boot({ redis: { host: '127.0.0.1', port } }, [{ topic, concurrency, handle }]);
process.on('message', (order) => (order === 'report' ? report() : ({ callMs } = order)));
process.once('disconnect', () => process.exit());
process.send('ready');
