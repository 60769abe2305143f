// The parts of the conformance suite that a topology can change. The rest happens in the process, or
// inside a script that these run too.
import { closeApps } from '../support/app.js';
import { duplicatesSuite } from './duplicates.suite.js';
import { adminSuite } from './features/admin.js';
import { cancelAllSuite } from './features/groups/cancel-all.js';
import { countsSuite } from './features/groups/counts.js';
import { limitGroupSuite } from './features/groups/limit-group.js';
import { namesSuite } from './features/groups/names.js';
import { placementSuite } from './features/groups/placement.js';
import { scanSuite } from './features/groups/scan.js';
import { endOpenAttempts } from './features/groups/support.js';
import { historySuite } from './features/handling/history.js';
import { noticeSuite } from './features/handling/notices.js';
import { describeSuite } from './features/inspection/describe.js';
import { findIdsSuite } from './features/inspection/find-ids.js';
import { inspectSuite } from './features/inspection/inspect.js';
import { listGroupsSuite } from './features/inspection/list-groups.js';
import { removeTopicSuite } from './features/inspection/remove-topic.js';
import { poolSuites } from './features/pools/index.js';
import { resultSuites } from './features/results/index.js';
import { seriesSuite } from './features/series.js';
import { handlersSuite } from './handlers.suite.js';
import { schedulingSuite } from './scheduling.suite.js';
import { successionSuite } from './succession.suite.js';

/** Between them, these use each connection and each kind of channel. */
const CONNECTIONS = [schedulingSuite, successionSuite, duplicatesSuite, describeSuite];

/** With those, these send each operation on a topic, whose keys must share a slot. The outbox has its own test. */
const OPERATIONS = [
  handlersSuite,
  seriesSuite,
  adminSuite,
  noticeSuite,
  historySuite,
  placementSuite,
  namesSuite,
  scanSuite,
  cancelAllSuite,
  countsSuite,
  limitGroupSuite,
  inspectSuite,
  findIdsSuite,
  listGroupsSuite,
  removeTopicSuite,
  poolSuites,
  resultSuites,
];

function describeSuites(suites, options) {
  afterEach(async () => {
    await endOpenAttempts();
    await closeApps();
  });
  for (const suite of suites) suite(options);
}

/** Sentinel changes only how a connection finds its server. */
export const describeThroughSentinel = (options) => describeSuites(CONNECTIONS, options);

/** A Cluster also spreads the keys over its masters. */
export const describeOnCluster = (options) =>
  describeSuites([...CONNECTIONS, ...OPERATIONS], options);
