export * from './waiting.mjs';
