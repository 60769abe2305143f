import { isUint8Array } from 'node:util/types';
import { stringify } from 'safe-stable-stringify';
import { parseItem } from 'structured-headers';
import { BadBodyError, type Delivery } from '../delivery.js';
import { hashOf } from '../keys.js';
import {
  hasNoBody,
  isUnparsed,
  type MessageOption,
  messageOf,
  type NodeRequest,
} from './request.js';

const MAX_KEY_CHARS = 255;
/** No space, which also refuses two headers: Node joins them with `', '`. */
const BARE_KEY = /^[!-~]+$/;

/** The draft asks for a quoted string, and most clients send a bare one. */
function keyIn(header: string): string | undefined {
  if (!header.startsWith('"')) return BARE_KEY.test(header) ? header : undefined;
  try {
    return parseItem(header)[0] as string;
  } catch {
    return undefined;
  }
}

/** A body that cannot be compared is refused, or a changed one would get the first one's reply. */
function bodyOf(request: NodeRequest): unknown {
  if (hasNoBody(request)) return undefined;
  // A multipart parser keeps the files apart from `body`.
  if (isUnparsed(request) || /^multipart\//i.test(request.headers['content-type'] ?? '')) {
    throw new BadBodyError(
      'A body of this type cannot be compared with its repeats. Send a type that the app parses, ' +
        'such as JSON, or give `senders.idempotencyKey` a `message`.',
      415,
    );
  }
  return request.body;
}

/** The order of fields and of query parameters does not count. */
function fingerprintOf({ method, originalUrl, url, query }: NodeRequest, body: unknown): string {
  const path = (originalUrl ?? url)?.split('?')[0];
  const content = isUint8Array(body) ? Buffer.from(body).toString('base64') : body;
  try {
    return hashOf(stringify([method, path, query, content]));
  } catch (error) {
    throw error instanceof RangeError ? new BadBodyError('The body is nested too deep.') : error;
  }
}

export async function readIdempotencyKey(
  request: NodeRequest,
  message: MessageOption | undefined,
  isRequired: boolean,
): Promise<Delivery> {
  const header = request.headers['idempotency-key'];
  if (header === undefined && !isRequired) return { key: undefined, needsNoKey: true };
  const key = keyIn(String(header ?? ''));
  if (!key || key.length > MAX_KEY_CHARS) {
    throw new BadBodyError(
      `The Idempotency-Key header is ${header === undefined ? 'missing' : 'malformed'}. ` +
        `Send one of 1 to ${MAX_KEY_CHARS} ASCII characters, such as a UUID.`,
    );
  }
  const body = message ? await messageOf(request, message) : bodyOf(request);
  // As a list, a key that the client chose cannot name another record in the same scope.
  return { key: ['Idempotency-Key', key], fingerprint: fingerprintOf(request, body) };
}
