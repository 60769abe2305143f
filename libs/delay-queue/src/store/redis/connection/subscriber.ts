import type { Redis } from 'ioredis';
import { Alarm, systemClock } from '../../../timers/clock.js';
import { ReconnectingSocket } from './reconnecting-socket.js';
import type { MasterOwner } from './master.js';
import { callCommand } from './script-command.js';

export interface ChannelListener {
  message(bytes: Buffer): void;
  /** The channel is heard from now on. What was published before may have been missed. */
  resync(): void;
}

interface SubscriberOwner extends Pick<MasterOwner, 'timeoutMs' | 'credentials'> {
  connectionChanged(isUp: boolean): void;
  subscribed(): void;
}

interface Channel {
  readonly listeners: Set<ChannelListener>;
  isLive: boolean;
}

const FULL_RETRY_MS = 1000;

/** Redis 8 takes no new subscription while it is full. Workers must still start, to drain it. */
const isFull = (error: Error) => error.message.startsWith('OOM ');

/** The wake-up connection. Plain channels reach every node of a Cluster, so one is enough. */
export class Subscriber {
  readonly socket: ReconnectingSocket;
  private readonly channels = new Map<string, Channel>();
  /** Channels that a full Redis refused. Their listeners look again at each retry. */
  private readonly refused = new Set<string>();
  private readonly retry = new Alarm(systemClock, () => this.retryRefused());

  constructor(
    template: () => Redis | undefined,
    private readonly owner: SubscriberOwner,
  ) {
    this.socket = new ReconnectingSocket(
      {
        template,
        isSubscriber: true,
        prepare: (client) => this.prepare(client),
        up: () => this.resume(),
        down: () => {
          for (const channel of this.channels.values()) channel.isLive = false;
          owner.connectionChanged(false);
        },
      },
      owner.timeoutMs,
      owner.credentials,
    );
  }

  isLive(name: string): boolean {
    return this.channels.get(name)?.isLive ?? false;
  }

  listen(name: string, listener: ChannelListener): () => void {
    let channel = this.channels.get(name);
    if (!channel) {
      this.channels.set(name, (channel = { listeners: new Set(), isLive: false }));
      if (this.socket.client) this.subscribe(name, channel);
    }
    const { listeners } = channel;
    listeners.add(listener);
    if (channel.isLive) listener.resync();
    return () => {
      if (!listeners.delete(listener) || listeners.size > 0) return;
      this.channels.delete(name);
      if (this.socket.client) this.socket.send('unsubscribe', [name]).catch(() => {});
    };
  }

  ping(): void {
    if (this.socket.client) this.socket.send('ping').catch(() => {});
  }

  resync(): void {
    for (const { listeners } of this.channels.values()) {
      for (const listener of listeners) listener.resync();
    }
  }

  close(): void {
    this.retry.clear();
    this.socket.close();
  }

  /** Subscribes to one channel, so that a connection which may not subscribe never counts as up. */
  private async prepare(client: Redis): Promise<void> {
    client.on('messageBuffer', (name: Buffer, bytes: Buffer) => {
      const channel = this.channels.get(name.toString());
      for (const listener of channel?.listeners ?? []) listener.message(bytes);
    });
    const [first] = this.channels.keys();
    if (!first) return;
    await callCommand(client, 'subscribe', [first]).catch((error: Error) => {
      if (!isFull(error)) throw error;
    });
  }

  private resume(): void {
    for (const [name, channel] of this.channels) this.subscribe(name, channel);
    this.owner.connectionChanged(true);
  }

  private retryRefused(): void {
    const names = [...this.refused];
    this.refused.clear();
    for (const name of names) {
      const channel = this.channels.get(name);
      if (channel && this.socket.client) this.subscribe(name, channel);
    }
  }

  private subscribe(name: string, channel: Channel): void {
    const { client } = this.socket;
    const goLive = () => {
      if (client !== this.socket.client) return;
      channel.isLive = true;
      for (const listener of channel.listeners) listener.resync();
      this.owner.subscribed();
    };
    this.socket.send('subscribe', [name]).then(goLive, (error: Error) => {
      if (client !== this.socket.client || !isFull(error)) return this.socket.drop(error, client);
      this.refused.add(name);
      this.retry.setNoLaterThan(performance.now() + FULL_RETRY_MS);
      goLive();
    });
  }
}
