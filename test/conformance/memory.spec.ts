import { describeCore } from './suite.js';

describe('the memory store', () => {
  describeCore(() => ({ store: 'memory' }));
});
