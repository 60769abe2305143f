import { configSuite } from './config.js';
import { contextSuite } from './context.js';
import { historySuite } from './history.js';
import { keepDeadSuite } from './keep-dead.js';
import { lastAttemptSuite } from './last-attempt.js';
import { noticeSuite } from './notices.js';
import { ownRetrySuite } from './own-retry.js';
import { pauseSuite } from './pauses.js';
import { retryHeaderSuite } from './retry-header.js';
import { seriesBoundsSuite } from './series-bounds.js';
import { skipAfterSuite } from './skip-after.js';
import { waitingSuite } from './waiting.js';

export function handlingSuites(options) {
  waitingSuite(options);
  configSuite(options);
  pauseSuite(options);
  noticeSuite(options);
  keepDeadSuite(options);
  historySuite(options);
  contextSuite(options);
  seriesBoundsSuite(options);
  ownRetrySuite(options);
  lastAttemptSuite(options);
  retryHeaderSuite(options);
  skipAfterSuite(options);
}
