import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** One client's connection through the proxy. */
class Connection {
  /** It has sent SUBSCRIBE. */
  isSubscriber = false;
  /** The client's side is still open. */
  isOpen = true;
  faults = new Set();
  /** What waits for a fault to be released or a delay to pass, as `{ chunk, atMs }`. */
  requests = [];
  replies = [];

  constructor(client, server) {
    this.client = client;
    this.server = server;
    this.closed = new Promise((resolve) => server.once('close', resolve));
  }

  has(effect) {
    return [...this.faults].some((fault) => fault[effect]);
  }

  /** Passes on whatever no fault holds back. A close travels behind the data, as in TCP. */
  flow() {
    const { client, server, requests, replies } = this;
    const delayMs = [...this.faults].reduce((sumMs, fault) => sumMs + (fault.delayMs ?? 0), 0);
    let nextMs = Infinity;
    const pass = (held, socket, isLast) => {
      while (held.length > 0 && held[0].atMs + delayMs <= performance.now()) {
        const { chunk } = held.shift();
        if (socket.writable) socket.write(chunk);
      }
      if (held.length > 0) nextMs = Math.min(nextMs, held[0].atMs + delayMs);
      else if (isLast) socket.end();
    };
    if (!this.has('holdsRequests')) pass(requests, server, !this.isOpen);
    if (this.has('dropsReplies')) replies.length = 0;
    if (!this.has('holdsReplies')) pass(replies, client, server.destroyed);

    clearTimeout(this.timer);
    if (nextMs < Infinity) this.timer = setTimeout(() => this.flow(), nextMs - performance.now());
  }

  cut() {
    this.client.destroy();
    this.server.destroy();
  }
}

function matcher(match = () => true) {
  if (typeof match === 'string') return (_, request) => request.includes(match);
  return match instanceof RegExp ? (_, request) => match.test(request) : match;
}

/**
 * A TCP proxy on loopback that injects faults between a client and `targetPort`.
 *
 * Each fault takes `(match?, { once }?)`. With no `match` it strikes every connection, new ones
 * too. A string or RegExp strikes a connection from the first request that holds it. A function
 * `(connection, request) => boolean` is asked at once (with `''`) and then at each request.
 * With `once`, only the first connection that matches is struck.
 *
 * Each returns `{ hit, release }`: `hit` resolves to the first connection struck, and `release()`
 * ends the fault and passes on what was held, even if the client has gone.
 */
export async function startProxy(targetPort) {
  const connections = new Set();
  const faults = new Set();
  let isRefusing = false;
  let accepted = 0;

  function strike(connection, request) {
    for (const fault of faults) {
      if (fault.isSpent || !fault.matches(connection, request)) continue;
      connection.faults.add(fault);
      fault.isSpent = fault.once;
      fault.struck(connection);
    }
  }

  const listener = createServer({ noDelay: true }, (client) => {
    accepted++;
    if (isRefusing) return void client.on('error', () => {}).resetAndDestroy();
    const server = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    const connection = new Connection(client, server);
    connections.add(connection);
    strike(connection, '');

    client.on('data', (chunk) => {
      const request = chunk.toString('latin1');
      connection.isSubscriber ||= /\r\nsubscribe\r\n/i.test(request);
      strike(connection, request);
      connection.requests.push({ chunk, atMs: performance.now() });
      connection.flow();
    });
    server.on('data', (chunk) => {
      connection.replies.push({ chunk, atMs: performance.now() });
      if (connection.has('cutsAtReply')) connection.cut();
      else connection.flow();
    });
    for (const socket of [client, server]) {
      socket.on('error', () => {});
      socket.on('close', () => {
        connection.isOpen = !client.destroyed;
        connection.flow();
        if (client.destroyed && server.destroyed) connections.delete(connection);
      });
    }
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address();

  const inject =
    (effects) =>
    (match, { once = false } = {}) => {
      const fault = { ...effects, once, matches: matcher(match) };
      const hit = new Promise((resolve) => (fault.struck = resolve));
      fault.release = () => {
        faults.delete(fault);
        for (const connection of connections) {
          if (!connection.faults.delete(fault)) continue;
          // A stream with a hole in it would pair replies with the wrong requests.
          if (fault.dropsReplies) connection.cut();
          else connection.flow();
        }
      };
      faults.add(fault);
      for (const connection of connections) if (connection.isOpen) strike(connection, '');
      return { hit, release: fault.release };
    };

  function cut(match) {
    const matches = matcher(match);
    for (const connection of connections) if (matches(connection, '')) connection.cut();
  }

  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    /** Those whose client is still there. */
    get connections() {
      return [...connections].filter(({ isOpen }) => isOpen);
    },
    /** How many times a client has connected, or tried to. */
    get accepted() {
      return accepted;
    },
    /** Closes both sides of the connections that match, and discards what they hold. */
    cut,
    /** Resets new connections until released. Those already made go on. */
    refuse() {
      isRefusing = true;
      return { release: () => void (isRefusing = false) };
    },
    /** Requests wait in the proxy. */
    stallRequests: inject({ holdsRequests: true }),
    /** Requests arrive, and replies wait in the proxy. */
    holdReplies: inject({ holdsReplies: true }),
    /** Requests arrive, and replies vanish. Releasing it cuts the connection. */
    dropReplies: inject({ dropsReplies: true }),
    /** Requests arrive, and the connection is cut in place of the next reply. */
    cutAtReply: inject({ cutsAtReply: true }),
    /** Nothing passes either way, not even a close. */
    goSilent: inject({ holdsRequests: true, holdsReplies: true }),
    /** Requests and replies each take `oneWayMs` longer, and keep their order. */
    delay: (oneWayMs, match, options) => inject({ delayMs: oneWayMs })(match, options),
    /** Releases every fault. */
    heal() {
      isRefusing = false;
      for (const fault of faults) fault.release();
    },
    async stop() {
      cut();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
}
