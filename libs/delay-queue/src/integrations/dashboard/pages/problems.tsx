import type { DelayQueueError } from '../../../index.js';
import type { Page, Visit } from '../reading/visit.js';
import { link } from '../shared/address.js';
import { Notice, Trail } from './parts.js';

const isPassing = ({ code }: DelayQueueError) =>
  code === 'STORE_UNAVAILABLE' || code === 'QUEUE_CLOSED';

/** Redis answered, and said no: its ACL denies a command, or it is full. */
const isRefusal = ({ message }: DelayQueueError) => /\b(REFUSED|NOPERM)\b/.test(message);
const MEND_REFUSAL =
  'If its reason is about permissions, give the Redis user the whole ACL rule from the docs.';

export function plainPage(status: number, title: string, ...paragraphs: string[]): Page {
  const [first, ...rest] = paragraphs;
  const body = (
    <>
      <Trail />
      <h1>{title}</h1>
      <Notice level={status === 503 ? 'bad' : 'warn'}>{first}</Notice>
      {rest.map((text) => (
        <p>{text}</p>
      ))}
    </>
  );
  return { status, title, body };
}

export const READ_ONLY_PAGE = plainPage(403, 'This dashboard is read-only', 'Nothing was changed.');

/** In an outage it has no figure, so none can pass for current. */
export function problemPage(error: DelayQueueError): Page {
  if (!isPassing(error)) return plainPage(400, 'This cannot be shown', error.message);
  if (isRefusal(error)) {
    return {
      ...plainPage(503, 'Redis refuses this', error.message, MEND_REFUSAL),
      refresh: 'live',
    };
  }
  const title = error.code === 'QUEUE_CLOSED' ? 'The app is shutting down' : 'Redis is unavailable';
  const advice = 'Nothing can be shown until the queue answers. This page comes back by itself.';
  return { ...plainPage(503, title, advice, error.message), refresh: 'live' };
}

export function actionFailedPage(error: DelayQueueError, { address }: Visit): Page {
  if (!isPassing(error)) return plainPage(400, 'Nothing was done', error.message);
  // Work on many messages goes in steps, so even a refusal may follow some that were done.
  const advice = 'All, some or none of it may have been done. Look before you try again.';
  const page = isRefusal(error)
    ? plainPage(503, 'Redis refused this', advice, error.message, MEND_REFUSAL)
    : plainPage(503, 'Redis did not confirm this', advice, error.message);
  const { topic, id, group } = address;
  const body = (
    <>
      {page.body}
      <a class="button" href={link({ topic, id, group })}>
        Look
      </a>
    </>
  );
  return { ...page, body };
}
