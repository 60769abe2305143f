import type { Body } from '../values/payload.js';

type Headers = Body['headers'];

export interface Scheduling {
  readonly topic: string;
  readonly count: number;
  /** The call is `repeat`. */
  readonly isSeries?: boolean;
  /** It goes through the outbox, and so is sent only if its transaction commits. */
  readonly isDeferred?: boolean;
}

export interface Delivery {
  readonly id: string;
  readonly attempt: number;
  /** How long after its due time the attempt began. */
  readonly latenessMs: number;
  readonly headers: Headers;
}

/** One call of a decorated method. Only a batch has more than one delivery. */
export interface Handling {
  readonly topic: string;
  readonly kind: 'single' | 'batch' | 'notice';
  readonly deliveries: readonly Delivery[];
}

/** Something that wraps the queue's work, as telemetry and `context` do. */
export interface Link {
  /**
   * `next` takes headers to store with each message. It must be called before this returns, or a later
   * `cancel` could overtake the call.
   */
  scheduling<T>(call: Scheduling, next: (headers: Headers) => Promise<T>): Promise<T>;
  handling(call: Handling, next: () => Promise<void>): Promise<void>;
}

/** The links of one app. Callers go round a chain that is empty, so that it costs them nothing. */
export class Chain {
  private readonly links: Link[] = [];

  get isEmpty(): boolean {
    return this.links.length === 0;
  }

  /** Puts a link around those that are there. */
  wrapIn(link: Link): void {
    this.links.unshift(link);
  }

  /** `send` gets the headers of all the links. */
  scheduling<T>(call: Scheduling, send: (headers: Headers) => Promise<T>): Promise<T> {
    const from = (at: number, headers: Headers): Promise<T> =>
      this.links[at]?.scheduling(call, (more) =>
        from(at + 1, more ? { ...headers, ...more } : headers),
      ) ?? send(headers);
    return from(0, undefined);
  }

  handling(call: Handling, invoke: () => Promise<void>): Promise<void> {
    const from = (at: number): Promise<void> =>
      this.links[at]?.handling(call, () => from(at + 1)) ?? invoke();
    return from(0);
  }
}
