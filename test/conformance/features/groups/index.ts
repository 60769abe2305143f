import { cancelAllSuite } from './cancel-all.js';
import { countsSuite } from './counts.js';
import { digestSuite } from './digests.js';
import { limitGroupSuite } from './limit-group.js';
import { perGroupSuite } from './limits.js';
import { namesSuite } from './names.js';
import { orderedSuite } from './ordered.js';
import { placementSuite } from './placement.js';
import { refusalsSuite } from './refusals.js';
import { scanSuite } from './scan.js';
import { endOpenAttempts } from './support.js';
import { turnsSuite } from './turns.js';

export function groupSuites(options) {
  describe('groups:', () => {
    afterEach(endOpenAttempts);
    placementSuite(options);
    turnsSuite(options);
    perGroupSuite(options);
    orderedSuite(options);
    digestSuite(options);
    scanSuite(options);
    cancelAllSuite(options);
    countsSuite(options);
    limitGroupSuite(options);
    namesSuite(options);
    refusalsSuite(options);
  });
}
