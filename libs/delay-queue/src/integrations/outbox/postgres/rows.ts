// How a write is kept in a row of the table. This is a stored format.
import type { NewMessage } from '../../../store/queue-store.js';
import type { RelayedRow, Write } from '../../../store/relayed.js';
import { KEY_TIME_RANGE } from './sql.js';

/** The column `options`, as JSON. */
interface Options extends Partial<Pick<NewMessage, 'due' | 'keep' | 'placement' | 'maxWaitMs'>> {
  readonly headers?: Record<string, string>;
  /** The time of the call, if that was made under the test clock. */
  readonly testMs?: number;
}

/** What a write of any kind may have. */
export type Fields = Partial<NewMessage> & { readonly id: string };

/** What a read gives. Numbers come as text. */
export interface Columns {
  seq: string;
  topic: string;
  kind: string;
  id: string;
  options: string;
  payload: string | null;
  refusal: string | null;
  calledAtUs: string;
  behindSeq: string | null;
  size: string;
}

/** A row that was read. */
export interface Row extends Omit<RelayedRow, 'write'> {
  readonly seq: number;
  readonly topic: string;
  /** As it stands in the table. */
  readonly id: string;
  /** Absent if this release cannot read it. */
  readonly write: Write | undefined;
  readonly refusal: string | null;
  /** The last refused row before it on its id, or 0. */
  readonly behindSeq: number;
}

/** A text column cannot hold the character 0. */
const escapeId = (id: string) => id.replace(/[\\\0]/g, (char) => (char === '\0' ? '\\0' : '\\\\'));
const unescapeId = (id: string) => id.replace(/\\[\\0]/g, (pair) => (pair === '\\0' ? '\0' : '\\'));

/** The values of `id`, `options` and, in base64, `payload`. */
export function toValues(
  { id, due, keep, placement, maxWaitMs, body }: Fields,
  testMs: number | undefined,
): [string, string, string | null] {
  const headers = body?.headers;
  const options: Options = { due, keep: keep || undefined, placement, maxWaitMs, headers, testMs };
  return [escapeId(id), JSON.stringify(options), body?.bytes?.toString('base64') ?? null];
}

function toWrite({ kind, id: text, payload }: Columns, options: Options): Write | undefined {
  const { due, keep = false, placement, maxWaitMs, headers } = options;
  const id = unescapeId(text);
  if (kind === 'cancel') return { kind, id };
  if (!due || !Number.isFinite(due.ms)) return undefined;
  if (kind === 'reschedule') return { kind, id, due };
  if (kind !== 'schedule') return undefined;
  const bytes = payload === null ? undefined : Buffer.from(payload, 'base64');
  return { kind, id, due, keep, placement, maxWaitMs, body: { bytes, headers } };
}

function parseOptions(json: string): Options {
  try {
    return (JSON.parse(json) as Options | null) ?? {};
  } catch {
    return {};
  }
}

/** `timeOfCall` turns the row's times into a monotonic one. */
export function toRow(
  columns: Columns,
  timeOfCall: (calledAtUs: number, testMs: number | undefined) => number,
): Row {
  const { seq, topic, id, refusal } = columns;
  const options = parseOptions(columns.options);
  const calledAtUs = Number(columns.calledAtUs);
  return {
    seq: Number(seq),
    key: `${seq}.${calledAtUs % KEY_TIME_RANGE}`,
    topic,
    id,
    write: toWrite(columns, options),
    refusal,
    behindSeq: Number(columns.behindSeq),
    bytes: Number(columns.size),
    calledAtUs,
    calledAtMs: timeOfCall(calledAtUs, options.testMs),
  };
}
