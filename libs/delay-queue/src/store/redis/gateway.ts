import type { Events } from '../../reporting/events.js';
import { inCleanScope } from '../../timers/clean-scope.js';
import { Alarm, systemClock } from '../../timers/clock.js';
import { Condition } from '../../timers/condition.js';
import { areTicksOrTimeFrozen, nextTurn, sleep } from '../../timers/real.js';
import { DelayQueueError, QueueClosedError, StoreUnavailableError } from '../../values/errors.js';
import type { Log } from '../../values/log.js';
import { CallLimit } from './lanes/call-limit.js';
import { Lane, type LaneHost } from './lanes/lane.js';
import type { Target } from './lanes/operation.js';
import { ClusterTopology } from './connection/cluster-topology.js';
import { Credentials, type CredentialsProvider } from './connection/credentials.js';
import { OutageReporter } from './connection/outage-reporter.js';
import { addressOf, isCluster, type Template } from './connection/redis-source.js';
import { type ChannelListener, Subscriber } from './connection/subscriber.js';
import { SingleTopology, type Topology } from './connection/topology.js';
import { Witness } from './witness.js';

export interface GatewayOptions {
  readonly template: Template;
  readonly credentials?: CredentialsProvider;
  readonly timeoutMs: number;
  readonly waitForReplicas?: number | 'if-any';
  /** `Infinity` for none. */
  readonly heartbeatMs: number;
  readonly log: Log;
  readonly events: Events;
}

/** Time for ioredis to destroy the sockets that it was told to disconnect. */
const SOCKET_CLOSE_MS = 5;
/** Of the time allowed for closing, this much is kept for that and for timers that fire late. */
const CLOSE_RESERVE_MS = 100;

/** A call would hang, and never even time out. */
function refuseFakeTimers(): void {
  if (!areTicksOrTimeFrozen()) return;
  throw new DelayQueueError(
    'FAKE_TIMERS',
    'Redis cannot be used while `performance` or `process.nextTick` is faked. Use `withTestQueue`, ' +
      "or leave them real: in jest, pass doNotFake: ['nextTick', 'performance'].",
  );
}

/** Everything between the stores and Redis. It connects on first use. */
export class Gateway implements LaneHost {
  readonly address: string;
  readonly timeoutMs: number;
  readonly credentials: Credentials | undefined;
  readonly replicas: number | 'if-any';
  readonly log: Log;
  readonly witness: Witness;
  readonly clock = systemClock;
  readonly callLimits = { calls: new CallLimit(), lists: new CallLimit() };
  private readonly lanes = new Map<string, Lane>();
  private readonly outages: OutageReporter;
  private readonly state = new Condition(systemClock);
  private readonly heartbeat = new Alarm(systemClock, () => this.beat());
  private started?: Topology;
  private subscriber?: Subscriber;
  /** Since the last heartbeat. */
  private wasUsed = false;
  private isClosed = false;

  constructor(
    private readonly options: GatewayOptions,
    private readonly registryKey: string,
  ) {
    this.address = addressOf(options.template);
    this.timeoutMs = options.timeoutMs;
    this.replicas = options.waitForReplicas ?? 0;
    this.log = options.log;
    this.witness = new Witness(this, options.log);
    this.credentials =
      options.credentials && new Credentials(options.credentials, options.timeoutMs, options.log);
    this.outages = new OutageReporter(this.address, options.log, options.events);
  }

  get topology(): Topology {
    if (this.started) return this.started;
    if (this.isClosed) throw new QueueClosedError();
    const { template, heartbeatMs } = this.options;
    return (this.started = inCleanScope(() => {
      this.heartbeat.set(performance.now() + heartbeatMs);
      return isCluster(template)
        ? new ClusterTopology(template, this, this.registryKey)
        : new SingleTopology(template, this, this.registryKey);
    }));
  }

  /** Why some connection is down, if one is. */
  get error(): Error | undefined {
    return this.started?.error ?? this.subscriber?.socket.error;
  }

  /** The lane of this name. It lasts while it has calls, so do not keep it. */
  lane(name: string, target: (name: string) => Target): Lane {
    refuseFakeTimers();
    this.wasUsed = true;
    let lane = this.lanes.get(name);
    if (!lane) {
      if (this.isClosed) throw new QueueClosedError();
      lane = new Lane(this, target(name), () => this.lanes.delete(name));
      this.lanes.set(name, lane);
    }
    return lane;
  }

  listen(channel: string, listener: ChannelListener = { message() {}, resync() {} }): () => void {
    if (this.isClosed) throw new QueueClosedError();
    const { topology } = this;
    this.subscriber ??= new Subscriber(() => topology.subscriberTemplate(), this);
    return this.subscriber.listen(channel, listener);
  }

  /** The monotonic time that a wake-up names. `key` is on the master that has sent it. */
  timeOfWakeUp(key: string, atUs: string, sentAtUs: string): number {
    const atMs = this.topology.masterFor(key)?.clock.toMonotonicMs(Number(atUs)) ?? Infinity;
    // The first is late if the message was held up, the second if Redis's clock has jumped.
    const byDelayMs = performance.now() + (Number(atUs) - Number(sentAtUs)) / 1000;
    return Math.min(byDelayMs, atMs) || 0;
  }

  connected(): Promise<void> {
    return this.waitFor(() => this.topology.masters.some((master) => master.isReady));
  }

  /** The masters, once each has connected or failed to. A boot waits only for the first. */
  async triedMasters() {
    const { topology } = this;
    const areTried = () => topology.masters.every((one) => one.isReady || one.socket.error);
    await this.state.until(() => this.isClosed || areTried(), performance.now() + this.timeoutMs);
    return topology.masters;
  }

  /** A connected master with a key to try things on, if one turns up in time. */
  async trialGround() {
    const { topology } = this;
    const find = () => topology.masters.find((one) => one.isReady && topology.spareKeyOn(one));
    await this.state.until(() => this.isClosed || !!find(), performance.now() + this.timeoutMs);
    const master = find();
    return master && { send: master.send, key: topology.spareKeyOn(master)! };
  }

  /** Why some master's writes would not be confirmed just now, under `waitForReplicas`. */
  async replicaDoubt(): Promise<Error | undefined> {
    const { topology } = this;
    if (this.replicas === 'if-any') return undefined;
    const doubts = topology.masters.map(async (master) => {
      const key = master.replicas && topology.spareKeyOn(master);
      return key ? master.replicas.confirm(master.connection, key) : undefined;
    });
    return (await Promise.all(doubts)).find(Boolean);
  }

  listening(channel: string): Promise<void> {
    return this.waitFor(() => !!this.subscriber?.isLive(channel));
  }

  /**
   * Whether any process listens to a channel, as one may if some master does not answer. Each node of
   * a Cluster counts only its own clients. Listeners ignore an empty message.
   */
  async isHeard(channel: string): Promise<boolean> {
    const masters = await this.triedMasters();
    const counts = masters.map(({ send }) => send('publish', [channel, '']).catch(() => 1));
    return (await Promise.all(counts)).some((count) => Number(count) > 0);
  }

  changed(isUp: boolean): void {
    if (isUp) void this.witness.check(0);
    this.connectionChanged(isUp);
  }

  /** A master's connection, or the wake-up connection. */
  connectionChanged(isUp: boolean): void {
    this.outages.update(this.error);
    this.state.check();
    if (!isUp) return;
    for (const lane of this.lanes.values()) lane.send();
    const socket = this.subscriber?.socket;
    // A node that has left its Cluster still answers pings, but hears no wake-ups.
    if (socket?.template && !this.topology.includes(socket.template)) socket.restart();
    // A new master may hold other messages than the old one did.
    this.subscriber?.resync();
  }

  /** Every time that a listener has worked out from Redis's clock is now wrong. */
  clockStepped(): void {
    this.subscriber?.resync();
  }

  subscribed(): void {
    this.state.check();
  }

  laneDrained(): void {
    this.state.check();
  }

  async close(graceMs: number): Promise<void> {
    const isDrained = () => [...this.lanes.values()].every((lane) => lane.isEmpty);
    const waitMs = graceMs - Math.min(CLOSE_RESERVE_MS, graceMs / 2);
    await this.state.until(isDrained, performance.now() + waitMs);
    this.isClosed = true;
    for (const lane of this.lanes.values()) lane.close();
    this.lanes.clear();
    this.heartbeat.clear();
    this.subscriber?.close();
    this.started?.close();
    this.credentials?.close();
    this.state.check();
    await sleep(SOCKET_CLOSE_MS);
    // If the loop was stalled, they were destroyed in this very turn, and are freed at its end.
    await nextTurn();
    await nextTurn();
    // ioredis then disconnects a sentinel's client once more, which sets a timer of 1 ms.
    await sleep(1);
  }

  private async waitFor(isReady: () => boolean): Promise<void> {
    refuseFakeTimers();
    const deadlineMs = performance.now() + this.timeoutMs;
    const held = await this.state.until(() => this.isClosed || isReady(), deadlineMs);
    if (this.isClosed) throw new QueueClosedError();
    if (held) return;
    const cause = this.error ?? this.credentials?.silence;
    const reason = cause?.message.replace(/\.$/, '') ?? `no answer for ${this.timeoutMs} ms`;
    const option = this.credentials ? '`credentials`' : '`redis`';
    const advice = /^(NOAUTH|WRONGPASS|NOPERM|`credentials`)/.test(reason)
      ? `Check the user and password in the ${option} option, and the rights of that user.`
      : 'Check the `redis` option, or set `startWithoutRedis` to boot without it.';
    throw new StoreUnavailableError(`Cannot use Redis at ${this.address}: ${reason}. ${advice}`, {
      outcome: 'not-applied',
      cause,
    });
  }

  /** Two pings, or three with a replica to wait for, whatever the number of topics. */
  private beat(): void {
    if (this.wasUsed) void this.witness.check(1);
    this.wasUsed = false;
    this.topology.ping();
    this.subscriber?.ping();
    this.heartbeat.set(performance.now() + this.options.heartbeatMs);
  }
}
