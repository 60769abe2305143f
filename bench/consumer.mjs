// One of several consumer processes. It sends its parent the id and time of each handler's start:
// at once with `isLive`, and otherwise when the parent asks.
import { boot } from './subjects/ours.mjs';
import { machineMs } from './tools.mjs';

const { port, topic, isLive } = JSON.parse(process.argv[2]);
const starts = [];
const report = () => process.send(starts.splice(0));

function handle(id) {
  starts.push([id, machineMs()]);
  if (isLive) report();
}

await boot({ redis: { host: '127.0.0.1', port } }, [{ topic, concurrency: 10, handle }]);
process.on('message', report);
process.once('disconnect', () => process.exit());
process.send('ready');
