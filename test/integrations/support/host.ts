import { listen, startApp } from '../../support/app.js';

/** Boots an HTTP app on a loopback port, with the module and whatever else `metadata` lists. */
export async function startHost(options, { providers, ...metadata } = {}) {
  const host = await startApp(options, providers, { ...metadata, start: listen });
  return { ...host, url: await host.app.getUrl() };
}
