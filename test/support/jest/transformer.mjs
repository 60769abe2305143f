import swcJest from '@swc/jest';

/** What tsconfig.json says, for a compiler that starts and runs many times as fast as TypeScript. */
const swc = swcJest.createTransformer({
  sourceMaps: true,
  jsc: {
    target: 'es2023',
    parser: { syntax: 'typescript', decorators: true },
    transform: {
      legacyDecorator: true,
      decoratorMetadata: true,
      useDefineForClassFields: true,
      react: { runtime: 'automatic', importSource: 'preact' },
    },
  },
});

export default {
  getCacheKey: swc.getCacheKey,
  process(...args) {
    const { code, map } = swc.process(...args);
    // Given the map's names, jest labels each line of a stack with the function that it calls.
    return { code, map: { ...JSON.parse(map), names: [] } };
  },
};
