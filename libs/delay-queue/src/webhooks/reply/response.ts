import type { OutgoingHttpHeader, ServerResponse } from 'node:http';

/** Express's response, which is Node's, or Fastify's reply, which holds Node's as `raw`. */
export interface PlatformResponse {
  raw?: ServerResponse;
  status(code: number): unknown;
  header(name: string, value: string): unknown;
  getHeader(name: string): OutgoingHttpHeader | undefined;
  removeHeader(name: string): unknown;
}

export function rawOf(response: PlatformResponse): ServerResponse {
  return response.raw ?? (response as unknown as ServerResponse);
}

/** The headers that give a status or a body its meaning. The rest belong to one request. */
export const KEPT_HEADERS = ['content-type', 'content-encoding', 'location'];

export const MAX_REPLY_BYTES = 256 * 1024;

/** What is stored for repeats. Only text and numbers, so that any `serializer` can carry it. */
export interface StoredReply {
  status: number;
  headers: Record<string, string>;
  /** The body as it was sent. */
  base64?: string;
  /** The handler's value instead, if Nest sent nothing because the caller had gone. */
  json?: string;
  /** Of the request, where a repeat must equal it. */
  fingerprint?: string;
}

/** The body as text, unless it is compressed or was not stored. */
export function textOf({ headers, base64, json }: StoredReply): string | undefined {
  if (json !== undefined) {
    const value: unknown = JSON.parse(json) ?? '';
    return typeof value === 'string' ? value : json;
  }
  if (base64 === undefined || headers['content-encoding']) return undefined;
  return Buffer.from(base64, 'base64').toString();
}

export function keptHeaders(read: (name: string) => unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name of KEPT_HEADERS) {
    const value = read(name) as OutgoingHttpHeader | undefined;
    if (value !== undefined) headers[name] = String(value);
  }
  return headers;
}

/** The three methods through which every reply leaves, whatever the platform. */
export type Outlet = Record<'writeHead' | 'write' | 'end', (...args: unknown[]) => unknown>;

export function outletOf(raw: ServerResponse): Outlet {
  const { writeHead, write, end } = raw as unknown as Outlet;
  return { writeHead: writeHead.bind(raw), write: write.bind(raw), end: end.bind(raw) };
}

/** The headers among the arguments of `writeHead`: an object, or names and values in turn. */
export function headersIn(args: unknown[]): Map<string, OutgoingHttpHeader> {
  const given = args.find((arg) => typeof arg === 'object' && arg !== null) ?? {};
  const list = (Array.isArray(given) ? given : Object.entries(given)) as unknown[];
  const flat = Array.isArray(list[0]) ? list.flat() : list;
  const headers = new Map<string, OutgoingHttpHeader>();
  for (let at = 0; at < flat.length; at += 2) {
    headers.set(String(flat[at]).toLowerCase(), flat[at + 1] as OutgoingHttpHeader);
  }
  return headers;
}
