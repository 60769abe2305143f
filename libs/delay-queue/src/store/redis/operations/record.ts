import type { Body } from '../../../values/payload.js';

// A record is one byte of flags; then, with HAS_HEADERS, a 32-bit length and a JSON object of
// strings; then the payload's bytes.
const HAS_HEADERS = 1;
const NO_VALUE = 2;

const CORRUPT: Body = { bytes: undefined, corrupt: true };
const BARE_HEADS = [Buffer.of(0), Buffer.of(NO_VALUE)] as const;

function headOf({ bytes, headers }: Body): Buffer {
  if (!headers) return BARE_HEADS[bytes ? 0 : 1];
  const json = JSON.stringify(headers);
  const head = Buffer.allocUnsafe(5 + Buffer.byteLength(json));
  head[0] = bytes ? HAS_HEADERS : HAS_HEADERS | NO_VALUE;
  head.writeUInt32BE(head.write(json, 5), 1);
  return head;
}

/** Records end to end, with their sizes. One argument costs Redis far less than many. */
export function joinRecords(bodies: readonly Body[]): { blob: Buffer; sizes: number[] } {
  const heads = bodies.map(headOf);
  const sizes = bodies.map(({ bytes }, at) => heads[at]!.length + (bytes?.length ?? 0));
  const blob = Buffer.allocUnsafe(sizes.reduce((sum, size) => sum + size, 0));
  let offset = 0;
  bodies.forEach(({ bytes }, at) => {
    const head = heads[at]!;
    if (head.length === 1) blob[offset] = head[0]!;
    else blob.set(head, offset);
    if (bytes) blob.set(bytes, offset + head.length);
    offset += sizes[at]!;
  });
  return { blob, sizes };
}

export function readRecord(record: Buffer | null | undefined): Body {
  const flags = record?.[0];
  if (!record || flags === undefined || flags > (HAS_HEADERS | NO_VALUE)) return CORRUPT;
  let start = 1;
  let headers: Body['headers'];
  if (flags & HAS_HEADERS) {
    try {
      start = 5 + record.readUInt32BE(1);
      headers = JSON.parse(record.toString('utf8', 5, start)) as Body['headers'];
    } catch {
      return CORRUPT;
    }
  }
  return { bytes: flags & NO_VALUE ? undefined : record.subarray(start), headers };
}
