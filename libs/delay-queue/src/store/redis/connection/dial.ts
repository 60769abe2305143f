import type { Redis } from 'ioredis';
import { WIRE_OPTIONS } from './redis-source.js';
import { Sentinels } from './sentinels.js';
import { connectorOf, watchSideClients } from './side-clients.js';

export interface DialedClient {
  readonly client: Redis;
  /** Closes the client, and its connections to sentinels. */
  hangUp(): void;
}

/**
 * A client that lives for one socket. It never queues, retries or resends: ioredis would run a
 * script twice when its reply is lost, and hold a call for far longer than `commandTimeout`.
 */
export function dial(template: Redis, timeoutMs: number, failedTries: number): DialedClient {
  const sentinels = Sentinels.of(template);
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
    sentinels: sentinels?.inOrder(failedTries),
    sentinelRetryStrategy: () => null,
    // So that one silent sentinel leaves time to ask the others.
    sentinelCommandTimeout: template.options.sentinelCommandTimeout ?? Math.ceil(timeoutMs / 4),
  });

  const sides: Redis[] = [];
  let isHungUp = false;
  watchSideClients(connectorOf(client), 'connectToSentinel', (side) => {
    connectorOf(side).disconnectTimeout = 0;
    side.on('error', () => {});
    sentinels?.watch(side);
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
