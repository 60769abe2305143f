import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { spawnOwned } from '../support/owned-process.mjs';
import { startProxy } from '../support/proxy.mjs';

/** A producer or consumer behind its own proxy. When it is killed, another takes its place. */
export class Worker {
  /** A fault has it. */
  isTaken = false;
  isReady = false;
  kills = 0;
  /** The latest term in which it relayed the outbox's rows, or 0. */
  epoch = 0;
  #isStopping = false;

  static async start(options) {
    const worker = Object.assign(new Worker(), options);
    worker.proxy = await startProxy(options.redisPort);
    if (options.database) worker.databaseProxy = await startProxy(options.database.port);
    worker.#spawn();
    return worker;
  }

  get name() {
    return `${this.role[0]}${this.index}`;
  }

  #spawn() {
    const { role, dir, proxy, databaseProxy, index, file = `${role}.mjs` } = this;
    const name = `${this.name}.${this.kills}`;
    const seed = this.seed + 7919 * this.kills;
    const database = databaseProxy && {
      kind: this.database.kind,
      url: Object.assign(new URL(this.database.url), { port: databaseProxy.port }).href,
    };
    const argument = JSON.stringify({ url: proxy.url, database, dir, name, seed, index });
    const program = fileURLToPath(new URL(file, import.meta.url));
    const stdio = ['ignore', 'inherit', 'inherit', 'ipc'];
    this.child = spawnOwned(process.execPath, [program, argument], { stdio });
    this.child.on('message', ({ isReady, confirmed, epoch, answered, waiterName }) => {
      if (waiterName) this.waiterName = waiterName;
      if (epoch) this.epoch = epoch;
      this.isReady ||= !!isReady;
      if (confirmed) this.confirmed(confirmed);
      if (answered) this.answered(answered);
    });
    this.child.on('exit', (code, signal) => {
      this.isReady = false;
      if (this.#isStopping && (code === 0 || signal === 'SIGKILL')) return;
      if (signal !== 'SIGKILL') return this.crashed(`${name} exited with ${signal ?? code}`);
      this.killed(this.name);
      this.kills++;
      this.#spawn();
    });
  }

  tell(order, value) {
    // It may die before it reads this.
    if (this.isReady) this.child.send({ order, value }, () => {});
  }

  /** Closes the app, and says whether it exited by itself in time. */
  async stop() {
    this.#isStopping = true;
    this.tell('stop');
    if (!this.#isAlive) return false;
    const timer = setTimeout(() => this.kill(), 30_000);
    const [code] = await once(this.child, 'exit');
    clearTimeout(timer);
    return code === 0;
  }

  /** For good. */
  kill() {
    this.#isStopping = true;
    this.child.kill('SIGKILL');
  }

  closeProxies() {
    return Promise.all([this.proxy.stop(), this.databaseProxy?.stop()]);
  }

  get #isAlive() {
    return this.child.exitCode === null && this.child.signalCode === null;
  }
}
