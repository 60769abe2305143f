import { findAction } from '../actions/actions.js';
import type { Page, Visit } from '../reading/visit.js';
import { link } from '../shared/address.js';
import { Name, Notice, Trail } from './parts.js';

/** Its form has no fields, so that acting needs no body parser, whichever the app has. */
export async function confirmationPage(visit: Visit): Promise<Page> {
  const { action, subject, basis, home } = await findAction(visit);
  const { label, confirmLabel = label, isDestructive } = action;
  const { topic = '', id, group } = home;
  const { action: name, time, zone, again } = visit.address;
  const isOffered = action.isOffered(subject);
  const confirmation = () => (
    <form
      method="post"
      enctype="text/plain"
      action={link({
        action: name,
        ...home,
        time,
        zone,
        again,
        basis,
        ...action.terms?.(subject, visit),
      })}
    >
      {action.explain(subject, visit).map((text) => text && <p>{text}</p>)}
      <button class={isDestructive ? 'button primary danger' : 'button primary'}>
        {confirmLabel}
      </button>
    </form>
  );
  const body = (
    <>
      <Trail topic={topic} />
      <section class="card narrow">
        <h1>
          {label}: <Name text={id ?? (group === undefined ? topic : group || null)} />
        </h1>
        {isOffered ? (
          (action.ask?.(subject, visit) ?? confirmation())
        ) : (
          <Notice level="warn">
            This has changed since it was shown, and that can no longer be done.
          </Notice>
        )}
        <p>
          <a href={link(home)}>Go back, and change nothing</a>
        </p>
      </section>
    </>
  );
  return { title: label, body, status: isOffered ? 200 : 409 };
}
