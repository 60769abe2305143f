import { InvalidArgumentError } from '../../values/errors.js';
import type { WebhookRequest } from '../options.js';
import { isFields } from './body.js';

export interface NodeRequest extends WebhookRequest {
  url?: string;
  /** Before a router or a rewrite changed `url`. */
  originalUrl?: string;
  httpVersionMajor?: number;
  readableEnded?: boolean;
  /** Fastify. */
  raw?: NodeRequest;
}

export type MessageOption = (request: WebhookRequest) => unknown;

function declaresBody(request: NodeRequest): boolean {
  const { 'content-length': length, 'transfer-encoding': encoding } = request.headers;
  if (length !== undefined) return length !== '0';
  return encoding !== undefined || (request.raw ?? request).httpVersionMajor === 2;
}

/** Nothing, or the `{}` that Express 4 leaves where no parser ran. */
export function isBlank(body: unknown): boolean {
  if (!isFields(body)) return body === undefined;
  return !ArrayBuffer.isView(body) && Object.keys(body).length === 0;
}

export function hasNoBody(request: NodeRequest): boolean {
  return isBlank(request.body) && !declaresBody(request);
}

/** Of a request that has a body. */
export function isUnparsed(request: NodeRequest): boolean {
  if (request.body === undefined) return true;
  return isBlank(request.body) && !(request.raw ?? request).readableEnded;
}

export async function messageOf(request: WebhookRequest, message: MessageOption): Promise<unknown> {
  const body = await message(request);
  if (body !== undefined && body !== null) return body;
  throw new InvalidArgumentError(
    '`message` returned nothing. Check that the guard which sets it is on this route.',
  );
}
