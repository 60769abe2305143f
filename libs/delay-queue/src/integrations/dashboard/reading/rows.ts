import type { DelayQueueAdmin, IdDetails } from '../../../index.js';

export const ROWS_PER_PAGE = 25;
/** A row shows only the start of a payload, so a large one stays in the store. */
const MAX_ROW_PAYLOAD_BYTES = 4096;

export const readRow = (admin: DelayQueueAdmin, topic: string, id: string) =>
  admin.inspect(topic, id, { maxPayloadBytes: MAX_ROW_PAYLOAD_BYTES });

export const isKnown = ({ message, running, lastEnding }: IdDetails) =>
  !!(message ?? running ?? lastEnding);
