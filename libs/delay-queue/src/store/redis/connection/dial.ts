import type { Redis, SentinelAddress } from 'ioredis';
import { WIRE_OPTIONS } from './redis-source.js';
import { connectorOf, watchSideClients } from './side-clients.js';

export interface DialedClient {
  readonly client: Redis;
  /** Closes the client, and its connections to sentinels. */
  hangUp(): void;
}

type Address = Partial<SentinelAddress>;

const MAX_MET_SENTINELS = 10;
/** By template, the sentinels that last answered. Those that the app named may be gone. */
const metSentinels = new WeakMap<Redis, Address[]>();

const isSame = (one: Address, other: Address) => one.host === other.host && one.port === other.port;

function meet(template: Redis, { host, port }: Address): void {
  const others = (metSentinels.get(template) ?? []).filter((one) => !isSame(one, { host, port }));
  metSentinels.set(template, [{ host, port }, ...others].slice(0, MAX_MET_SENTINELS));
}

/** Each try starts at another sentinel, since one that is cut off keeps naming the old master. */
function sentinelsFor(template: Redis, failures: number): Address[] | undefined {
  const named = template.options.sentinels;
  if (!named) return undefined;
  const met = metSentinels.get(template) ?? [];
  const all = [...named, ...met.filter((one) => !named.some((other) => isSame(one, other)))];
  const first = failures % all.length;
  return [...all.slice(first), ...all.slice(0, first)];
}

/**
 * A client that lives for one socket. It never queues, retries or resends: ioredis would run a
 * script twice when its reply is lost, and hold a call for far longer than `commandTimeout`.
 */
export function dial(template: Redis, timeoutMs: number, failures: number): DialedClient {
  const client = template.duplicate({
    ...WIRE_OPTIONS,
    lazyConnect: true,
    retryStrategy: () => null,
    reconnectOnError: null,
    enableOfflineQueue: false,
    enableReadyCheck: false,
    enableAutoPipelining: false,
    autoResendUnfulfilledCommands: false,
    autoResubscribe: false,
    connectTimeout: timeoutMs,
    commandTimeout: undefined,
    socketTimeout: undefined,
    monitor: false,
    readOnly: false,
    // Keys and channels are prefixed in keys.ts, since ioredis would do only the keys.
    keyPrefix: '',
    role: 'master',
    failoverDetector: true,
    sentinels: sentinelsFor(template, failures),
    sentinelRetryStrategy: () => null,
    // So that one silent sentinel leaves time to ask the others.
    sentinelCommandTimeout: template.options.sentinelCommandTimeout ?? Math.ceil(timeoutMs / 4),
  });

  const sides: Redis[] = [];
  let isHungUp = false;
  watchSideClients(connectorOf(client), 'connectToSentinel', (side) => {
    connectorOf(side).disconnectTimeout = 0;
    side.on('error', () => {}).once('ready', () => meet(template, side.options));
    if (isHungUp) side.disconnect();
    else sides.push(side);
  });
  return {
    client,
    hangUp() {
      isHungUp = true;
      for (const one of [client, ...sides]) one.disconnect();
    },
  };
}
