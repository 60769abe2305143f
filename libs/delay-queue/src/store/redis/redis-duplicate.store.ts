import { uniqueId } from '../../values/id.js';
import type { Body } from '../../values/payload.js';
import type { DuplicateStore } from '../duplicate-store.js';
import type { Lane } from './lanes/lane.js';
import type { Target } from './lanes/operation.js';
import type { Gateway } from './gateway.js';
import { bucketOf, type Keys } from './keys.js';
import { begin, endRun, forget, mark, type Named, renewRun } from './operations/duplicates.js';

const NO_VALUE = { body: { bytes: undefined }, ttlMs: 0 };

export class RedisDuplicateStore implements DuplicateStore {
  private readonly fenceId = uniqueId();

  constructor(
    private readonly gateway: Gateway,
    private readonly keys: Keys,
    private readonly isCluster: boolean,
  ) {}

  mark(name: string, ttlMs: number) {
    const input = { name, key: this.keys.mark(name), token: uniqueId(), ms: ttlMs };
    return this.lane(name).call(mark, input, name);
  }

  forget(name: string) {
    const input = { name, mark: this.keys.mark(name), run: this.keys.run(name) };
    return this.lane(name).call(forget, input, name);
  }

  begin(name: string, token: string, leaseMs: number) {
    return this.lane(name).call(
      begin,
      { name, key: this.keys.run(name), token, ms: leaseMs },
      name,
    );
  }

  async renew(name: string, token: string, leaseMs: number) {
    return this.lane(name).call(renewRun, { name, key: this.keys.run(name), token, ms: leaseMs });
  }

  async end(
    name: string,
    token: string,
    { body, ttlMs }: { body: Body; ttlMs: number } = NO_VALUE,
  ) {
    const input = { name, key: this.keys.run(name), token, ms: ttlMs, body };
    await this.lane(name).call(endRun, input, name, body.bytes?.length);
  }

  watch(name: string, changed: () => void) {
    const channel = this.keys.runChannelPrefix + this.keys.run(name);
    return this.gateway.listen(channel, { message: changed, resync: changed });
  }

  /**
   * Outside a Cluster, one script can take the keys of every bucket. If the server turns out to
   * have shards, the calls stay in that one lane, and so in order, and only its scripts narrow.
   */
  private lane(name: string): Lane {
    return this.gateway.lane(this.isCluster ? bucketOf(name) : '{0}', this.targetOf);
  }

  private readonly targetOf = (bucket: string): Target => ({
    name: bucket,
    keys: [this.keys.fence(bucket, this.fenceId)],
    channel: this.keys.runChannelPrefix,
    narrow: ({ name }: Named) => this.targetOf(bucketOf(name)),
  });
}
