import { pathToFileURL } from 'node:url';
import { buildRelease } from './released.mjs';

/** What an entry point such as 'outbox' exports, in one of `BUILDS`. */
export function importIntegration(build, name) {
  if (build !== 'released') return import(`nestjs-delay-queue/${name}`);
  return import(new URL(`integrations/${name}/index.js`, pathToFileURL(buildRelease())).href);
}
