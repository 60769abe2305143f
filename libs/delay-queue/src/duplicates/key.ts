import { nameOf } from '../store/duplicate-store.js';
import { readId } from '../values/id.js';

/** What an id is remembered by, unless it is empty. */
export function keyOf(id: unknown, scope: unknown): string | undefined {
  const name = scope === undefined || scope === '' ? '' : readId(scope, 'scope');
  if (id === undefined || id === null || id === '') return undefined;
  return nameOf(name, readId(id));
}
