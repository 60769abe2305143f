/** Keeps a page current, or says that it is not. Every page and action works without it. */
export const SCRIPT = String.raw`
const REFRESH_MS = 5000;
const AT_ONCE_MS = 250;
const SLOW_MS = 3000;
const GIVE_UP_MS = 60000;
const find = (selector, root = document) => root.querySelector(selector);

// Changes only what differs, so that focus, selected text and half-typed fields stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const isAlike = old.childNodes.length === fresh.childNodes.length && old.cloneNode().isEqualNode(fresh.cloneNode());
  if (!isAlike) return old.replaceWith(fresh);
  [...fresh.childNodes].forEach((child, at) => patch(old.childNodes[at], child));
}

function showPage(fresh) {
  const focused = document.activeElement;
  const { refresh = '' } = find('#page', fresh).dataset;
  find('#page').dataset.refresh = find('#page', fresh).dataset.refresh = refresh;
  document.title = fresh.title;
  patch(find('main'), find('main', fresh));
  if (focused.isConnected || !focused.href) return;
  [...document.querySelectorAll('main a')].find(({ href }) => href === focused.href)?.focus({ preventScroll: true });
}

function addFindings(fresh) {
  const nameOf = (row) => find('a', row).getAttribute('href');
  const shown = new Set([...find('#findings tbody').rows].map(nameOf));
  find('#findings tbody').append(...[...find('#findings tbody', fresh).rows].filter((row) => !shown.has(nameOf(row))));
  find('#progress').replaceChildren(...find('#progress', fresh).childNodes);
}

function doubt(reason) {
  const text = reason && reason + ' What is below is out of date, and this notice goes once that is mended.';
  if (find('#outage').textContent !== text) find('#outage').textContent = text;
  document.body.classList.toggle('stale', reason !== '');
}

let timer, isAsking = false, answeredAt = Date.now();

async function ask() {
  const following = find('a[data-follow]');
  const isLive = !following && find('#page').dataset.refresh;
  const address = following?.href ?? (isLive ? location.href : '?ping');
  const response = await fetch(address, { signal: AbortSignal.timeout(GIVE_UP_MS) });
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html');
  if (!find('#page', fresh) || !find('#stamp', fresh)) {
    return doubt('The app answered ' + response.status + ' and not with this page. You may have to reload and sign in.');
  }
  if (isLive) showPage(fresh);
  else if (!response.ok || following && !find('#findings', fresh)) return doubt(find('h1', fresh).textContent + '.');
  else if (following) addFindings(fresh);
  answeredAt = Date.now();
  doubt('');
}

function plan() {
  const isHurried = find('a[data-follow], [data-refresh=at-once]') && !document.body.classList.contains('stale');
  timer = setTimeout(refresh, isHurried ? AT_ONCE_MS : REFRESH_MS);
}

// A tab that nobody sees asks for nothing.
async function refresh() {
  clearTimeout(timer);
  if (document.hidden || isAsking) return;
  const isOld = Date.now() - answeredAt > REFRESH_MS + SLOW_MS;
  const sayUnanswered = () => find('#outage').textContent || doubt('Redis or the app is not answering.');
  const slow = setTimeout(sayUnanswered, SLOW_MS);
  document.body.classList.toggle('stale', isOld || find('#outage').textContent !== '');
  isAsking = true;
  await ask().catch(() => doubt('The app cannot be reached.'));
  isAsking = false;
  clearTimeout(slow);
  plan();
}

function offerOtherZone(button) {
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const other = button.dataset.zone === 'UTC' ? here : 'UTC';
  button.textContent = 'Show times in ' + other;
  button.hidden = other === button.dataset.zone;
  button.addEventListener('click', () => {
    document.cookie = 'delay-queue-zone=' + other + '; max-age=31536000; samesite=lax';
    location.assign(location.href);
  });
}

// So that a reload or a shared link does not report the result again.
const address = new URL(location.href);
for (const field of ['done', 'count']) address.searchParams.delete(field);
if (find('#result p')) history.replaceState(null, '', address);

offerOtherZone(find('#zone'));
document.addEventListener('visibilitychange', refresh);
plan();
`;
