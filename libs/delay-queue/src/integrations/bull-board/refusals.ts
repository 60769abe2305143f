/** Bull Board answers a thrown error with its `statusCode` and its message. */
export function refusal(statusCode: 405 | 409, message: string): Error {
  return Object.assign(new Error(message), { statusCode });
}

export const UNSUPPORTED = 'The delay queue has no such action.';

const QUEUE_ROUTE = '/api/queues/:queueName/';

export const RETRY_ALL_ROUTE = `${QUEUE_ROUTE}retry/:queueStatus`;

const SUPPORTED = new Set([
  'pause',
  'resume',
  'empty',
  'retry/:queueStatus',
  ':jobId/retry',
  ':jobId/clean',
  ':jobId/promote',
  ':jobId/delay',
  'job-schedulers/:schedulerId/remove',
]);

/** For the buttons that Bull Board cannot be told to hide. */
const ADVICE = new Map([
  ['add', 'Messages cannot be added or copied here. Schedule them from the app.'],
  ['promote', 'Messages can only be run early one at a time.'],
  ['clean/:queueStatus', 'Only failed messages can be cleaned. "Empty" removes all pending ones.'],
  ['obliterate', 'A topic cannot be obliterated. Use "Empty", then clean its failed messages.'],
  ['concurrency', "Concurrency is set for each process, in the handler's options."],
  [':jobId/update-data', 'A payload cannot be edited here. Schedule its id again from the app.'],
]);

/** Why a request that would change a topic is refused, if it is. An unknown route always is. */
export function whyUnsupported(route: string, params: { queueStatus?: unknown }) {
  const action = route.replace(QUEUE_ROUTE, '');
  if (SUPPORTED.has(action)) return undefined;
  if (action === 'clean/:queueStatus' && params.queueStatus === 'failed') return undefined;
  return ADVICE.get(action) ?? UNSUPPORTED;
}
