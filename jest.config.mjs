export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.spec.ts'],
  testTimeout: 30_000,
  // More than two cores need, because most tests wait for a timer or a server.
  maxWorkers: 5,
  // Jest never frees a file's ES modules, so a worker that has this share of the memory is replaced.
  workerIdleMemoryLimit: 0.04,
  globalSetup: '<rootDir>/test/support/jest/global-setup.mjs',
  testEnvironment: '<rootDir>/test/support/jest/environment.mjs',
  testSequencer: '<rootDir>/test/support/jest/sequencer.mjs',
  extensionsToTreatAsEsm: ['.ts', '.tsx'],
  transform: { '\\.tsx?$': '<rootDir>/test/support/jest/transformer.mjs' },
  moduleNameMapper: {
    // One file in place of 250, which each test file would load anew.
    '^rxjs(/operators)?$': '<rootDir>/node_modules/rxjs/dist/bundles/rxjs.umd.js',
    '^nestjs-delay-queue$': '<rootDir>/libs/delay-queue/src/index.ts',
    '^nestjs-delay-queue/testing$': '<rootDir>/libs/delay-queue/src/testing/index.ts',
    '^nestjs-delay-queue/(.+)$': '<rootDir>/libs/delay-queue/src/integrations/$1/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
};
