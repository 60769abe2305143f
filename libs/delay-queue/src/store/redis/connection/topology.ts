import type { Redis } from 'ioredis';
import { Master, type MasterOwner } from './master.js';
import { hidesShards } from './shards.js';

/** Which master serves which key. */
export interface Topology {
  readonly masters: readonly Master[];
  /** Why some keys have no server in use. */
  readonly error: Error | undefined;
  masterFor(key: string): Master | undefined;
  /** A key that this master serves, and that never exists. */
  spareKeyOn(master: Master): string | undefined;
  /** Where the wake-up connection should go next. */
  subscriberTemplate(): Redis | undefined;
  /** Whether wake-ups are still sure to reach the server of this template. */
  includes(template: Redis): boolean;
  /** Checks one server's connection. */
  ping(): void;
  close(): void;
}

/** One master, reached directly or through Sentinel. */
export class SingleTopology implements Topology {
  readonly masters: readonly [Master];

  constructor(
    private readonly template: Redis,
    owner: MasterOwner,
    private readonly registryKey: string,
  ) {
    // A write that changes nothing. It fails on a replica, while Redis loads its data, and, since
    // its keys are in two slots, on a Cluster node.
    const probe = (client: Redis) =>
      client.del(`${registryKey}:{0}`, `${registryKey}:{1}`).catch((error: Error) => {
        if (/^(CROSSSLOT|MOVED) /.test(error.message)) {
          throw new Error('it is a Cluster node, so pass an ioredis Cluster as `redis`');
        }
        // A Redis that cannot save or replicate is connected; its writes say what is wrong.
        if (!/^(MISCONF|NOREPLICAS)/.test(error.message)) throw error;
      });
    this.masters = [
      new Master(template, owner, { probe, hidesShards: (send) => hidesShards(send, registryKey) }),
    ];
  }

  get error() {
    return this.masters[0].socket.error;
  }

  masterFor() {
    return this.masters[0];
  }

  spareKeyOn() {
    return `${this.registryKey}:{0}`;
  }

  subscriberTemplate() {
    return this.template;
  }

  includes() {
    return true;
  }

  ping(): void {
    this.masters[0].ping();
  }

  close(): void {
    this.masters[0].close();
  }
}
