import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

const LIBRARY = 'libs/delay-queue/src';

const folders = (names, message) => ({ regex: `^(\\.\\.?/)+(${names.join('|')})/`, message });
const above = (...names) =>
  folders(
    names,
    'Imports point one way: module → queue, consumer, duplicates → store → reporting → values → timers.',
  );

const ENTRY_POINTS = folders(['integrations', 'testing'], 'The core must load without these.');
const OPTIONAL_PEERS = {
  regex: '^(pg$|@bull-board/|@opentelemetry/|@nestjs/(terminus|testing))',
  message: 'The core must load without its optional peers.',
};
const IOREDIS = { regex: '^ioredis(/|$)', message: 'Only store/redis touches ioredis.' };
const NEST = {
  regex: '^(@nestjs/|rxjs)',
  message: 'Stores, values and the consumer loop know nothing of Nest.',
};
const A_STORE = folders(['(store/)?(memory|redis)'], 'Use the store interfaces.');

const INTERNALS = folders(
  ['queue', 'consumer', 'duplicates', 'store', 'reporting'],
  'The dashboard knows the queue only by its public API, from index.js.',
);
const RUNTIME = { regex: '/module/runtime', message: INTERNALS.message };

const CORE = [ENTRY_POINTS, OPTIONAL_PEERS];
const SERVICE = [...CORE, IOREDIS, A_STORE, above('module')];
const STORE = [...CORE, NEST, above('module', 'queue', 'consumer', 'duplicates')];

/** What each part of the library may not import. A later line replaces an earlier one. */
const FORBIDDEN_IMPORTS = {
  '**': [...CORE, IOREDIS],
  '{integrations,testing}/**': [IOREDIS],
  'integrations/dashboard/**': [IOREDIS, OPTIONAL_PEERS, INTERNALS, RUNTIME],
  '{queue,admin,duplicates,webhooks}/**': SERVICE,
  '{consumer,handlers}/**': [...SERVICE, NEST, above('queue', 'duplicates')],
  'store/**': [...STORE, IOREDIS, A_STORE],
  'store/redis/**': [...STORE, A_STORE],
  'reporting/**': [...STORE, IOREDIS, above('store')],
  'values/**': [...STORE, IOREDIS, above('store', 'reporting')],
  'timers/**': [...STORE, IOREDIS, above('store', 'reporting', 'values')],
};

export default defineConfig(
  { ignores: ['dist', 'build', 'coverage'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['libs/**/*.{ts,tsx}', 'src/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  Object.entries(FORBIDDEN_IMPORTS).map(([files, patterns]) => ({
    files: [`${LIBRARY}/${files}`],
    rules: { 'no-restricted-imports': ['error', { patterns }] },
  })),
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
);
