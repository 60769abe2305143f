import type { Redis } from 'ioredis';
import { systemClock } from '../../../timers/clock.js';
import { SendWindow } from '../calls/send-window.js';
import type { Script } from '../scripts/script.js';
import { ReconnectingSocket } from './reconnecting-socket.js';
import { addressOf, sanitize } from './redis-source.js';
import { ServerClock } from './server-clock.js';

/** Why a script gave no result. */
export class ScriptFailure extends Error {
  constructor(
    /**
     * - `busy`: not applied, and worth sending again.
     * - `refused`: not applied, and final.
     * - `too-new`: not applied, for the topic's format.
     * - `broken`: failed part of the way through.
     * - `lost`: no reply, so it may have run or may still run.
     */
    readonly kind: 'busy' | 'refused' | 'too-new' | 'broken' | 'lost',
    readonly reason: Error,
  ) {
    super(reason.message);
  }

  /** An answer in the ordinary course of resending, which says nothing of what is wrong. */
  get isRoutine(): boolean {
    return /^(LATE|NOSCRIPT)\b/.test(this.message);
  }
}

export interface MasterOwner {
  readonly timeoutMs: number;
  /** A connection came or went. */
  changed(isUp: boolean): void;
  clockStepped(): void;
}

// Redis 6.2 puts an error from inside a script behind a preamble. Those below can only come from a
// script's first write.
const BUSY = /^(LATE|NOSCRIPT|LOADING|BUSY|MASTERDOWN|TRYAGAIN)\b|(^|: -)(NOREPLICAS|MISCONF)\b/;
const REROUTED = /^(MOVED|ASK|CLUSTERDOWN)\b/;
const DEMOTED = /(^|: -)READONLY\b/;
const REFUSED = /^(NOAUTH|CROSSSLOT|NOPERM(?!.*\bscript:))\b|(^|: -)OOM\b/;

const TIME_LUA = "return redis.call('TIME')";

/** A Redis master: the connection that runs scripts on it, and its clock. */
export class Master {
  readonly clock: ServerClock;
  readonly address: string;
  readonly socket: ReconnectingSocket;
  readonly window = new SendWindow();
  /** Scripts sent whole on this connection, which can go by their hash from then on. */
  private readonly sent = new Set<Script>();

  constructor(
    template: Redis,
    owner: MasterOwner,
    private readonly hooks: { probe?(client: Redis): Promise<unknown>; rerouted?(): void },
  ) {
    this.address = addressOf(template);
    this.clock = new ServerClock(systemClock, () => owner.clockStepped());
    this.socket = new ReconnectingSocket(
      {
        template: () => template,
        prepare: async (client) => {
          await hooks.probe?.(client);
          this.sent.clear();
          const sentAtMs = performance.now();
          const time = await client.time();
          // After a failover, this is another machine's clock.
          this.clock.forget();
          this.observe(time, sentAtMs);
        },
        up: () => owner.changed(true),
        down: () => owner.changed(false),
      },
      owner.timeoutMs,
    );
  }

  get isReady(): boolean {
    return !!this.socket.client?.stream.writable;
  }

  /**
   * A ping that also sets the clock, and finds out whether this server still serves `key`.
   * The socket notices if no answer comes.
   */
  ping(key?: string): void {
    if (!this.isReady) return;
    const sentAtMs = performance.now();
    const reply = key ? this.socket.send('eval', [TIME_LUA, 1, key]) : this.socket.send('time');
    reply.then(
      (time) => this.observe(time as Buffer[], sentAtMs),
      ({ message }: Error) => REROUTED.test(message) && this.hooks.rerouted?.(),
    );
  }

  /** Sends whatever `send` does in one write. */
  together(send: () => void): void {
    const { stream } = this.socket.client!;
    stream.cork();
    try {
      send();
    } finally {
      stream.uncork();
    }
  }

  /** Needs `isReady`. Every script's reply starts with the time. Rejects with a `ScriptFailure`. */
  async run(script: Script, keys: readonly string[], args: (string | Buffer)[]) {
    const { client } = this.socket;
    const isKnown = this.sent.has(script);
    this.sent.add(script);
    const sentAtMs = performance.now();
    try {
      const reply = (await this.socket.send(isKnown ? 'evalsha' : 'eval', [
        isKnown ? script.sha : script.source,
        keys.length,
        ...keys,
        ...args,
      ])) as [nowUs: number, values: Buffer, records?: (Buffer | null)[]];
      this.clock.observe(reply[0], sentAtMs);
      return reply;
    } catch (error) {
      const reason = sanitize(error);
      throw new ScriptFailure(this.diagnose(reason, script, client, sentAtMs), reason);
    }
  }

  private diagnose(reason: Error, script: Script, client: Redis | undefined, sentAtMs: number) {
    const text = reason.message;
    if (reason.name !== 'ReplyError') return 'lost';
    if (text.startsWith('FORMAT ')) return 'too-new';
    // This one only: another, sent whole, would overtake its runs that are about to be refused.
    if (text.startsWith('NOSCRIPT')) this.sent.delete(script);
    if (text.startsWith('LATE ')) this.clock.observe(parseInt(text.slice(5)), sentAtMs);

    if (REROUTED.test(text)) this.hooks.rerouted?.();
    else if (DEMOTED.test(text)) this.socket.drop(reason, client);
    else if (REFUSED.test(text)) return 'refused';
    else if (!BUSY.test(text)) return 'broken';
    return 'busy';
  }

  private observe([seconds, micros]: unknown[], sentAtMs: number): void {
    this.clock.observe(Number(seconds) * 1e6 + Number(micros), sentAtMs);
  }
}
