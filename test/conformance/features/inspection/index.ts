import { endOpenAttempts } from '../groups/support.js';
import { argumentsSuite } from './arguments.js';
import { describeSuite } from './describe.js';
import { diedBySuite } from './died-by.js';
import { findIdsSuite } from './find-ids.js';
import { inspectSuite } from './inspect.js';
import { listGroupsSuite } from './list-groups.js';
import { removeTopicSuite } from './remove-topic.js';

export function inspectionSuites(options) {
  describe('inspection:', () => {
    afterEach(endOpenAttempts);
    describeSuite(options);
    inspectSuite(options);
    findIdsSuite(options);
    listGroupsSuite(options);
    diedBySuite(options);
    removeTopicSuite(options);
    argumentsSuite(options);
  });
}
