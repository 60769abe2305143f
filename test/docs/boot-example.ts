import { jest } from '@jest/globals';
import { startVirtualApp } from '../support/virtual-app.js';
import { loadExample } from './load-example.js';

/** Boots the class that an example exports. `fake` stands for the function that it declares. */
export async function boot(source, name, fake = jest.fn(), others = []) {
  const [, declared = 'unused'] = /declare function (\w+)/.exec(source) ?? [];
  const { [name]: Provider } = await loadExample(source, { [declared]: fake });
  const app = await startVirtualApp([Provider, ...others]);
  return { ...app, fake, instance: app.app.get(Provider) };
}
