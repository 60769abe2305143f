import { COMMAND_TIMEOUT_MS, HARMLESS_FAULTS } from './plan.mjs';

/** After a fault, connections are made again and the calls that it held run out of time. */
export const AFTERMATH_MS = COMMAND_TIMEOUT_MS;

/** When each process had a reason to be slow or to fail. */
export class Troubles {
  #faults = [];
  #stalls = [];

  add(event) {
    if (event.is === 'stall') this.#stalls.push(event);
    else if (!HARMLESS_FAULTS.includes(event.kind)) this.#faults.push(event);
  }

  ofKind(...kinds) {
    return this.#faults.filter(({ kind }) => kinds.includes(kind));
  }

  /** Whether a fault had hold of this process or of Redis at some time in the span. */
  wasStruck(name, fromMs, toMs) {
    return this.#faults.some(
      ({ on, from, at }) =>
        from <= toMs && at + AFTERMATH_MS >= fromMs && (on === name || on === 'redis'),
    );
  }

  /** How long the machine held it up. The runner's stalls count too: they are its proxy's and Redis's. */
  stalledMs(name, fromMs, toMs) {
    return this.#stalls
      .filter(
        ({ by, from, at }) => from <= toMs && at >= fromMs && (by === name || by === 'runner'),
      )
      .reduce((sumMs, { ms }) => sumMs + ms, 0);
  }
}
