// No error here quotes the value, nor keeps a cause that does: it may hold a password.
import { kindOf } from '../../../values/arguments.js';
import { InvalidArgumentError } from '../../../values/errors.js';

/** Those of a connection, and of ORMs' options. A driver would ignore them, and connect to localhost. */
export const FOREIGN_KEYS = ['query', 'url', 'username', 'connection'];

/** How a driver's options look. */
export interface OptionShape {
  readonly option: 'postgres' | 'mysql';
  readonly urlKey: string;
  readonly foreignKeys: readonly string[];
  /** Ends the error for anything else. */
  readonly expected: string;
}

/** Takes a URL or a driver's options, and gives both. The URL is '' if the options have none. */
export function readConnection(
  value: unknown,
  { option, urlKey, foreignKeys, expected }: OptionShape,
) {
  const isUrl = value == null || ['String', 'URL'].includes(kindOf(value));
  const given = (isUrl ? { [urlKey]: value } : value) as Record<string, string | undefined>;
  if (kindOf(given) !== 'Object' || foreignKeys.some((key) => key in given))
    throw new InvalidArgumentError(`\`${option}\` must be a URL or the options of ${expected}`);
  const url = String(given[urlKey] ?? '').trim();
  if (!url && urlKey in given && !given.host) {
    throw new InvalidArgumentError(
      `\`${option}\` has an empty URL. Is its environment variable set?`,
    );
  }
  return { given: given as object, url };
}

/** Drivers read almost any text as some address, and a # / or ? in a password leaves its @ after the host. */
export function isSoundUrl(url: string, schemes: string): boolean {
  const afterHost = new RegExp(`^(?:${schemes})://[^/?#]*(.*)`, 'i').exec(url)?.[1];
  return afterHost !== undefined && !/#|^\/[^?]*@|^\?.*@/.test(afterHost);
}

export const queryOf = (url: string) => new URLSearchParams(/\?.*/.exec(url)?.[0]);

export const badUrl = (option: OptionShape['option']) =>
  new InvalidArgumentError(
    `\`${option}\` must look like ${option}://user:password@host:${option === 'mysql' ? 3306 : 5432}/database, ` +
      'without quotes. Percent-encode any # / ? in the password.',
  );
