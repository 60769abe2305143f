import { systemClock } from '../../../timers/clock.js';
import { Condition } from '../../../timers/condition.js';
import type { Log } from '../../../values/log.js';

/** What the `credentials` option returns. A field that is left out is taken from `redis`. */
export interface RedisCredentials {
  /** The ACL user to log in as. */
  username?: string;
  /** The password or token. It must not be empty. */
  password: string;
  /** When the server would end a connection that logged in with these. It is renewed before. */
  expiresAt?: Date;
  /** The user to log in to the Sentinels as. */
  sentinelUsername?: string;
  /** The password for the Sentinels. */
  sentinelPassword?: string;
}

/** Returns the credentials that are valid now, for the module's `credentials` option. */
export type CredentialsProvider = () => RedisCredentials | Promise<RedisCredentials>;

export interface Login {
  /** To lay over ioredis's options. */
  readonly options: Omit<RedisCredentials, 'expiresAt'>;
  /** In epoch milliseconds, or `Infinity`. */
  readonly expiresAtMs: number;
}

const TEXT_FIELDS = ['username', 'password', 'sentinelUsername', 'sentinelPassword'] as const;
/** Azure wants a new token three minutes before the old one expires. */
const RENEWAL_LEAD_MS = 4 * 60_000;
const MIN_RENEWAL_PAUSE_MS = 50;

/** Monotonic. Tries come closer together as the end nears, and stop once it has passed. */
export function renewalTime({ expiresAtMs }: Login): number {
  const leftMs = expiresAtMs - Date.now();
  if (leftMs <= 0) return Infinity;
  return performance.now() + Math.max(leftMs - RENEWAL_LEAD_MS, leftMs / 2, MIN_RENEWAL_PAUSE_MS);
}

function readLogin(value: unknown): Login | Error {
  const given = (value ?? {}) as Record<keyof RedisCredentials, unknown>;
  const texts = TEXT_FIELDS.filter((field) => given[field] !== undefined);
  const { expiresAt } = given;
  const expiresAtMs = expiresAt == null ? Infinity : (expiresAt as Partial<Date>).getTime?.();
  if (!given.password || !expiresAtMs || texts.some((field) => typeof given[field] !== 'string')) {
    return new Error(
      '`credentials` must return { username?: string, password: string, expiresAt?: Date }',
    );
  }
  const options = Object.fromEntries(texts.map((field) => [field, given[field]]));
  return { options: options as Login['options'], expiresAtMs };
}

/** Calls the app's `credentials`. Nothing that it returns or throws is quoted: it may hold a token. */
export class Credentials {
  private readonly answers = new Condition(systemClock);
  private awaited = 0;
  private isClosed = false;

  constructor(
    private readonly provider: CredentialsProvider,
    private readonly timeoutMs: number,
    private readonly log: Log,
  ) {}

  /** Set while a call has not returned. */
  get silence(): Error | undefined {
    return this.awaited > 0 ? this.timedOut() : undefined;
  }

  async ask(): Promise<Login> {
    let answer: Login | Error | undefined;
    void this.call().then((result) => {
      answer = result;
      this.answers.check();
    });
    this.awaited++;
    await this.answers.until(() => this.isClosed || !!answer, performance.now() + this.timeoutMs);
    this.awaited--;
    if (!answer || answer instanceof Error) throw answer ?? this.timedOut();
    return answer;
  }

  renewalFailed(error: Error): void {
    this.log.warn(`Cannot renew a login to Redis (${error.message}). Trying again shortly.`);
  }

  close(): void {
    this.isClosed = true;
    this.answers.check();
  }

  private async call(): Promise<Login | Error> {
    const { provider } = this;
    try {
      return this.isClosed ? this.timedOut() : readLogin(await provider());
    } catch {
      return new Error('`credentials` threw; log its error there, since it may hold a token');
    }
  }

  private timedOut(): Error {
    return new Error(`\`credentials\` did not return within ${this.timeoutMs} ms`);
  }
}
