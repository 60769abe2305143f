import { featureSuites } from './features/index.js';

describe('the memory store', () => {
  featureSuites(() => ({ store: 'memory' }));
});
