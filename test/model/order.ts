// A due time is a span, `{ from, to }`. It may also have the `delayMs` that made it, the `call`
// that scheduled it, and its `arrival`: `{ step, format }`, with the format that the topic then had.

export const groupOf = ({ placement }) => placement?.group ?? '';
const priorityOf = ({ placement }) => placement?.priority ?? 3;

/** After this time, the message is due for certain. */
export const surelyDueMs = (due) => (due.delayMs === 0 ? -Infinity : due.to);
export const isSurelyDue = (due, nowMs) => surelyDueMs(due) < nowMs;

/** The earlier of a due time and a cap. Unless the cap is surely later, no order is promised. */
export function capped(due, cap) {
  if (due.to < cap.from) return due;
  return { from: Math.min(due.from, cap.from), to: Math.min(due.to, cap.to) };
}

/** Due order; call order for those scheduled with one delay; and then the rules for a tie. */
export function isEarlier(one, other, format) {
  const [a, b] = [one.due, other.due];
  if (a.to < b.from) return true;
  if (a.delayMs !== b.delayMs) return false;
  if (a.delayMs !== undefined) return a.call < b.call;
  if (a.from !== b.from || a.to !== a.from || b.to !== b.from) return false;
  return format === 1 ? isFirstById(one, other) : winsTie(one, other);
}

const isFirstById = (a, b) => Buffer.compare(Buffer.from(a.id), Buffer.from(b.id)) < 0;

/** The format in which a message got its place among equals, if that place is promised. */
function formatOf({ due: { arrival }, hasRun }) {
  return arrival?.format === 1 && hasRun ? undefined : arrival?.format;
}

/** Those from before the upgrade go first, by id, and the rest by arrival. */
function winsTie(one, other) {
  const [a, b] = [one.due, other.due];
  if (formatOf(one) === 1 && formatOf(other) === 1) return isFirstById(one, other);
  if (!formatOf(one) || formatOf(other) !== 2) return false;
  return a.arrival.step === b.arrival.step ? a.call < b.call : a.arrival.step < b.arrival.step;
}

/** Of two messages in one group that may both start: by priority, and then by time. */
export function outranks(one, other, format) {
  const lead = priorityOf(other) - priorityOf(one);
  return lead === 0 ? isEarlier(one, other, format) : lead > 0;
}
