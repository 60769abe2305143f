import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

/** A Cluster node also listens this far above its port. */
const BUS_OFFSET = 10_000;
/** With the bus, this stays below the ports that Linux and macOS hand out by themselves. */
const RANGE = [11_000, 21_000];

async function expectUnused(port) {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  await new Promise((resolve) => server.close(resolve));
}

/**
 * A loopback port that no other test gets, even while nothing listens on it: a test may kill its
 * server and start it again. The lock is a UDP socket with the same number.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(...RANGE);
    const lock = createSocket('udp4').unref();
    try {
      await once(lock.bind(port, '127.0.0.1'), 'listening');
      await Promise.all([expectUnused(port), expectUnused(port + BUS_OFFSET)]);
      globalThis.afterTestFile?.(() => lock.close());
      return port;
    } catch (error) {
      lock.close();
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}
