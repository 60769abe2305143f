import { readdirSync } from 'node:fs';

/** Both READMEs, the changelog, and every page in any folder of docs/. */
export const PAGES = [
  ...readdirSync('.'),
  ...readdirSync('docs', { recursive: true }).map((path) => `docs/${path}`),
].filter((path) => path.endsWith('.md'));
