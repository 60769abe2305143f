import type { Audience } from '../admin-store.js';
import { sourceOfNotices } from '../notices.js';
import type { Gateway } from './gateway.js';
import type { Keys } from './keys.js';

interface Presence {
  watchers: number;
  consumers: number;
  leaveAside?: () => void;
}

/**
 * Tells who consumes a topic, with no heartbeat: Redis counts the subscribers of its channel. A
 * process that listens there and claims nothing subscribes to a second channel, and is subtracted.
 */
export class Audiences {
  private readonly here = new Map<string, Presence>();

  constructor(
    private readonly gateway: Gateway,
    private readonly keys: Keys,
  ) {}

  isWatchedHere(topic: string): boolean {
    return this.here.has(topic);
  }

  /** Notes a watcher in this process. Returns a function to call, once or more, when it stops. */
  join(topic: string, isConsumer = false): () => void {
    let isIn = !sourceOfNotices(topic);
    if (isIn) this.change(topic, 1, isConsumer);
    return () => {
      if (isIn) this.change(topic, -1, isConsumer);
      isIn = false;
    };
  }

  /** The count is unknown if none was seen and some may be out of sight, as when an ACL denies PUBSUB. */
  async count(topic: string): Promise<Audience> {
    const channels = [this.keys.topicChannel(topic), this.keys.asideChannel(topic)];
    let [watchers, aside, isWhole] = [0, 0, true];
    // Each node of a Cluster counts only its own clients.
    const asking = (await this.gateway.triedMasters()).map(async ({ send, isSharded }) => {
      const reply = (await send('pubsub', ['numsub', ...channels]).catch(() => [])) as unknown[];
      watchers += Number(reply[1] ?? 0);
      aside += Number(reply[3] ?? 0);
      isWhole &&= reply.length > 0 && !isSharded;
    });
    await Promise.all(asking);
    const consumers = Math.max(0, watchers - aside);
    const isSeen = watchers > 0 || this.isWatchedHere(topic);
    const isWatched = isSeen || (!isWhole && (await this.gateway.isHeard(channels[0]!)));
    return { consumers: isWhole || consumers > 0 ? consumers : undefined, isWatched };
  }

  private change(topic: string, by: 1 | -1, isConsumer: boolean): void {
    const presence = this.here.get(topic) ?? { watchers: 0, consumers: 0 };
    presence.watchers += by;
    if (isConsumer) presence.consumers += by;
    if (presence.watchers > 0) this.here.set(topic, presence);
    else this.here.delete(topic);

    if (presence.watchers > 0 && presence.consumers === 0) {
      presence.leaveAside ??= this.gateway.listen(this.keys.asideChannel(topic));
    } else {
      presence.leaveAside?.();
      presence.leaveAside = undefined;
    }
  }
}
