import { MAX_ID_BYTES, readId } from '../../../values/id.js';
import { Search } from '../reading/search.js';
import type { Page, Visit } from '../reading/visit.js';
import { type Column, FindingsTable, refreshFor } from './message-table.js';
import { Name, Trail } from './parts.js';
import { plainPage } from './problems.js';

const COLUMNS: Column[] = ['Id', 'Topic', 'State', 'Due', 'Attempts', 'Group', 'Payload'];
const NONE =
  'Nothing found. Case counts. A message that has ended is found only by its whole id, and only if its topic keeps history.';

/** Where is this id? */
export async function searchPage({ admin, address }: Visit): Promise<Page> {
  const { q } = address;
  if (!q) return plainPage(400, 'Nothing to find', 'Type an id, or its start, into the box above.');
  // Space around a pasted id is rarely a part of it, but may be.
  const idPrefix = readId(q.trim() || q);
  const wholeIds =
    q !== idPrefix && Buffer.byteLength(q) <= MAX_ID_BYTES ? [idPrefix, q] : [idPrefix];
  const search = new Search(admin, await admin.topics(), { idPrefix }, wholeIds);
  const findings = await search.run(address);
  const body = (
    <>
      <Trail />
      <h1>
        Ids that start with <Name text={idPrefix} />
      </h1>
      <FindingsTable findings={findings} columns={COLUMNS} at={{ q }} none={NONE} />
    </>
  );
  return { title: 'Search', body, refresh: refreshFor(findings) };
}
