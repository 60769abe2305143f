import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterTest } from '../../faults/support/rig.js';

/** One address that leads each new connection to `targetPort`, as a load balancer or a DNS name does. */
export async function startSwitch(targetPort) {
  /** `connections` has every one that was made, the oldest first. */
  const address = { targetPort, connections: [] };
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ port: address.targetPort, host: '127.0.0.1', noDelay: true });
    const cut = () => [client, server].forEach((socket) => socket.destroy());
    for (const socket of [client, server]) socket.on('error', cut).on('close', cut);
    client.pipe(server).pipe(client);
    address.connections.push({ cut });
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  afterTest(async () => {
    for (const { cut } of address.connections) cut();
    await new Promise((resolve) => listener.close(resolve));
  });
  return Object.assign(address, { url: `redis://127.0.0.1:${listener.address().port}` });
}
