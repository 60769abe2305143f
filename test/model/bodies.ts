export const isSeries = ({ body }) => body.headers?.repeat !== undefined;

/** A copy with these headers changed. `undefined` removes one. */
export function withHeaders(body, changes) {
  const all = Object.entries({ ...body.headers, ...changes });
  const headers = all.filter(([, value]) => value !== undefined);
  return { ...body, headers: headers.length > 0 ? Object.fromEntries(headers) : undefined };
}

export const withOccurrence = (body, ms) => withHeaders(body, { occurrence: `${ms}` });

export const withoutRule = (body) =>
  withHeaders(body, { repeat: undefined, repeatFrom: undefined, repeatAfter: undefined });
