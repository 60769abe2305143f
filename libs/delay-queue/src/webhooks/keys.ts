import { createHash } from 'node:crypto';
import { InvalidArgumentError } from '../values/errors.js';

const MAX_PLAIN_BYTES = 200;
const HASHED = 'sha256:';

/** JSON keeps the parts of a list apart, and escapes what UTF-8 cannot hold. */
export function hashOf(value: unknown): string {
  return HASHED + createHash('sha256').update(JSON.stringify(value)).digest('base64url');
}

export function isAbsent(value: unknown): value is null | undefined | '' {
  return value === undefined || value === null || value === '';
}

/** The errors give no value, since it comes from the request. */
function textOf(part: unknown, name: string): string {
  if (typeof part === 'string') return part;
  if (typeof part === 'bigint' || Number.isSafeInteger(part)) return String(part);
  throw new InvalidArgumentError(
    typeof part === 'number'
      ? `The ${name} of @Deduplicate is a number but not a safe integer, so it may have lost digits. ` +
          'Read it as text, from `request.rawBody` if need be.'
      : `The ${name} of @Deduplicate must be text, a safe integer, a bigint or a list of these.`,
  );
}

/** What a `key` or `scope` callback returned, as an id that the duplicate checker accepts. */
export function toId(value: unknown, name: 'key' | 'scope'): string | undefined {
  const parts: unknown[] = Array.isArray(value) ? value : [value];
  if (parts.every(isAbsent)) return undefined;
  if (parts.length > 1) return hashOf(parts.map((part) => textOf(part, name)));
  const text = textOf(parts[0], name);
  // Text that looks like a hash is hashed too, or it could stand in for another key.
  const isPlain =
    Buffer.byteLength(text) <= MAX_PLAIN_BYTES && text.isWellFormed() && !text.startsWith(HASHED);
  return isPlain ? text : hashOf(text);
}
