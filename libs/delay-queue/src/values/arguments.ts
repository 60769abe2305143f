import { InvalidArgumentError } from './errors.js';
import { quote } from './log.js';

/** Names a wrong value. Of an object or a URL it gives only the kind: either may hold a secret. */
export function show(value: unknown): string {
  if (typeof value === 'string' && value.includes('://')) return 'a URL';
  if (typeof value === 'string') return quote(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (Array.isArray(value)) return 'an array';
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'object' && value !== null) return 'an object';
  return typeof value === 'bigint' ? `${value}n` : String(value);
}

/** Such as 'Object', 'Map' or 'Promise', for a value from any realm. */
export const kindOf = (value: unknown) =>
  Object.prototype.toString.call(value).slice('[object '.length, -1);

export function refuse(name: string, expected: string, value: unknown): never {
  throw new InvalidArgumentError(`\`${name}\` must be ${expected}, but is ${show(value)}.`);
}

/** Nest makes a service with no arguments if an app lists it among its own providers. */
export function assertProvided(context: unknown, service: string): void {
  if (context) return;
  throw new InvalidArgumentError(
    `Do not list ${service} in \`providers\`. DelayQueueModule.forRoot() provides it.`,
  );
}

const NO_OPTIONS = Object.freeze({});

/** Checks an optional bag of options. A mistyped key is refused, as it would silently do nothing. */
export function readOptions<Key extends string>(
  value: unknown,
  name: string,
  known: readonly Key[],
): { readonly [K in Key]?: unknown } {
  if (value === undefined) return NO_OPTIONS;
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    const kind = typeof value === 'string' ? 'a string' : show(value);
    throw new InvalidArgumentError(
      `\`${name}\` must be an object (${known.join(', ')}), but is ${kind}.`,
    );
  }
  for (const key in value) {
    if (!known.includes(key as Key)) {
      throw new InvalidArgumentError(
        `Unknown option ${show(key)} in \`${name}\`. Use one of: ${known.join(', ')}.`,
      );
    }
  }
  return value;
}

/** A whole number. Digits in a string count, as they come from environment variables. */
export function readCount(
  value: unknown,
  name: string,
  { min = 1, max = Number.MAX_SAFE_INTEGER } = {},
): number {
  const count = typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value;
  if (typeof count !== 'number' || !Number.isInteger(count) || count < min || count > max) {
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    refuse(name, `a whole number ${range}`, value);
  }
  return count;
}

export function readBoolean(value: unknown, name: string): boolean {
  if (typeof value !== 'boolean') refuse(name, 'true or false', value);
  return value;
}

/** Throws its reason if it has been aborted already. */
export function readSignal(value: unknown): AbortSignal | undefined {
  const signal = value as AbortSignal | undefined;
  if (value !== undefined && typeof signal?.throwIfAborted !== 'function') {
    refuse('signal', 'an AbortSignal', value);
  }
  signal?.throwIfAborted();
  return signal;
}

export function readChoice<const Choice extends string>(
  value: unknown,
  name: string,
  choices: readonly Choice[],
): Choice {
  if (!choices.includes(value as Choice)) {
    refuse(name, choices.map((choice) => `'${choice}'`).join(' or '), value);
  }
  return value as Choice;
}

/** Says where a refused value stood, such as in which item of a list. */
export function locate(error: unknown, place: string): unknown {
  if (!(error instanceof InvalidArgumentError)) return error;
  return new InvalidArgumentError(`${place}: ${error.message}`, { cause: error.cause });
}
