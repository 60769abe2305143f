// No error here quotes the URL: it may hold a password.
import { InvalidArgumentError } from '../../../values/errors.js';

/**
 * What follows the host, if the URL is sound. Drivers read almost any text as some address, and a
 * # / or ? in a password leaves its @ after the host.
 */
export function afterHost(url: string, schemes: string): string | undefined {
  const rest = new RegExp(`^(?:${schemes})://[^/?#]*(.*)`, 'i').exec(url)?.[1];
  return rest === undefined || /#|^\/[^?]*@|^\?.*@/.test(rest) ? undefined : rest;
}

export const queryOf = (url: string) => new URLSearchParams(/\?.*/.exec(url)?.[0]);

export const emptyUrl = (option: string) =>
  new InvalidArgumentError(`\`${option}\` has an empty URL. Is its environment variable set?`);

export const badUrl = (option: 'postgres' | 'mysql') =>
  new InvalidArgumentError(
    `\`${option}\` must look like ${option}://user:password@host:${option === 'mysql' ? 3306 : 5432}/database, ` +
      'without quotes. Percent-encode any # / ? in the password.',
  );
