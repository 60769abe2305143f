import { nextTurn } from '../../../timers/real.js';
import { isDenial, meaningOf } from './error-replies.js';
import { hasReplica, readInfo } from './info.js';
import type { Master, MasterOwner } from './master.js';
import { sanitize } from './redis-source.js';
import {
  type Demand,
  HIDDEN_SHARDS,
  type Replicas,
  type ReplicaWaiter,
  TooFewReplicas,
} from './replica-waiter.js';

const DEMAND: Demand = { count: 1, withinMs: 2000 };
/** Writes ask this often whether a master has gained a replica, or less often if it cannot WAIT. */
const LOOK_MS = 1000;
const DENIED_LOOK_MS = 60_000;
/** What a waiter does with its marker, so that an ACL which denies any of it is found first. */
const MARKER_LUA =
  "redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[1], '') redis.call('PEXPIRE', KEYS[1], 0)";

/**
 * The default of `waitForReplicas`: writes wait for one replica, while there is one that answers.
 *
 * - `alone`: no replica is known. Now and then a write takes along a look for one.
 * - `waiting`: each write waits.
 * - `trying`: no write waits, and one WAIT is kept open, whose answer shows that a replica is back.
 */
export class ReplicaWatch implements Replicas {
  private state: 'alone' | 'waiting' | 'trying' = 'alone';
  /** Made on first need, since it has a connection. */
  private waiter?: ReplicaWaiter;
  /** Of the latest write, so the master serves it. */
  private key = '';
  private nextLookMs = 0;
  /** Both resolve to why the writes that await them are in doubt, if they are. */
  private looking?: Promise<Error | undefined>;
  private givingUp?: Promise<Error | undefined>;
  private hasWarned = false;

  constructor(
    private readonly master: Master,
    private readonly owner: MasterOwner,
    private readonly makeWaiter: (demand: Demand) => ReplicaWaiter,
  ) {}

  /** The look goes just ahead of the write's script, so it costs no round trip. */
  beforeWrite(key: string, nowMs: number): void {
    this.key = key;
    if (this.state !== 'alone' || nowMs < this.nextLookMs || this.looking) return;
    this.nextLookMs = nowMs + LOOK_MS;
    this.looking = this.look().finally(() => (this.looking = undefined));
  }

  confirm(connection: unknown, key: string): Promise<Error | undefined> | undefined {
    if (this.looking) return this.looking.then((doubt) => doubt ?? this.confirm(connection, key));
    // The look may have ended before the write was answered.
    if (this.state !== 'waiting') return this.master.doubt && Promise.resolve(this.master.doubt);
    return this.ask(connection, key).then((doubt) => {
      if (!(doubt instanceof TooFewReplicas)) return doubt;
      return (this.givingUp ??= this.giveUp(connection).finally(() => (this.givingUp = undefined)));
    });
  }

  follow(): void {
    this.close();
    this.waiter = undefined;
    this.state = 'alone';
    this.nextLookMs = 0;
  }

  ping(): void {
    this.waiter?.ping();
  }

  close(): void {
    this.waiter?.close();
  }

  private get spareKey(): string {
    return `${this.key}:marker`;
  }

  private async look(): Promise<Error | undefined> {
    const { connection } = this.master;
    try {
      const isFound = await this.findReplica();
      // After a stall, a sentinel's word that the replica was promoted may be unread. This turn may have
      // chosen its sockets before the stall, so only the next is sure to read it.
      if (this.master.socket.template?.options.sentinels) await nextTurn().then(nextTurn);
      if (this.master.doubt || connection !== this.master.connection) return this.master.doubt;
      if (isFound) this.open('waiting');
      else if (isFound === undefined) void this.tryOn(connection);
    } catch (error) {
      this.nextLookMs = 0;
      if ((error as Error).name !== 'ReplyError') return sanitize(error);
    }
    return undefined;
  }

  /** Whether there is a replica that can be waited for; `undefined` if only trying will tell. */
  private async findReplica(): Promise<boolean | undefined> {
    const { master } = this;
    const orDenial = (error: Error) => (isDenial(error) ? sanitize(error) : Promise.reject(error));
    const info = await readInfo(master.send, 'replication').catch(orDenial);
    const isFound = info instanceof Error ? undefined : hasReplica(info);
    if (isFound === false) return false;

    const answer = master.isSharded
      ? new Error(HIDDEN_SHARDS)
      : await Promise.all([
          master.send('wait', [0, 1]),
          master.send('eval', [MARKER_LUA, 1, this.spareKey]),
        ]).catch(orDenial);
    if (!(answer instanceof Error)) return isFound;
    this.nextLookMs = performance.now() + DENIED_LOOK_MS;
    this.warn(
      `${isFound ? 'has' : 'may have'} a replica, but writes cannot wait for it (${answer.message}), ` +
        'so a failover can lose the latest. Have it allow that, or set `waitForReplicas: 0`.',
    );
    return false;
  }

  private open(state: 'waiting' | 'trying'): void {
    this.state = state;
    this.waiter ??= this.makeWaiter(DEMAND);
  }

  private async ask(connection: unknown, key: string): Promise<Error | undefined> {
    const doubt = await this.waiter!.confirm(connection, key);
    if (doubt || !this.hasWarned || this.state === 'trying') return doubt;
    this.hasWarned = false;
    this.owner.log.log(
      `Redis at ${this.master.address} has a replica again, and writes wait for it.`,
    );
    return undefined;
  }

  /** A master that has died or been replaced is as silent as its replica, and may have lost the writes. */
  private async giveUp(connection: unknown): Promise<Error | undefined> {
    const { master } = this;
    const failure = await master.send('del', [this.spareKey]).then(() => undefined, sanitize);
    if (connection !== master.connection || !master.isReady)
      return failure ?? new Error('the master is being replaced');
    if (failure && ['demoted', 'rerouted'].includes(meaningOf(failure.message))) return failure;

    this.warn(
      `has had no answer from a replica for ${DEMAND.withinMs / 1000} s. Until one is back, writes ` +
        'do not wait, and a failover can lose them.',
    );
    this.waiter!.release();
    void this.tryOn(connection);
    return undefined;
  }

  private async tryOn(connection: unknown): Promise<void> {
    const isCurrent = () => connection === this.master.connection;
    this.open('trying');
    let doubt;
    do doubt = await this.waiter!.confirm(connection, this.key);
    while (doubt && isCurrent() && (await this.findReplica().catch(() => false)) && isCurrent());
    if (isCurrent()) this.state = doubt ? 'alone' : 'waiting';
  }

  /** Once, until a replica has confirmed a write. */
  private warn(text: string): void {
    if (!this.hasWarned) this.owner.log.warn(`Redis at ${this.master.address} ${text}`);
    this.hasWarned = true;
  }
}
