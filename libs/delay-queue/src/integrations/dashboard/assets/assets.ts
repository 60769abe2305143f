import { createHash } from 'node:crypto';
import { link } from '../shared/address.js';
import { SCRIPT } from './script.js';
import { STYLE } from './style.js';

const VERSION = createHash('sha256').update(SCRIPT).update(STYLE).digest('hex').slice(0, 12);

const asset = (type: string, body: string) => ({
  status: 200,
  headers: { 'Content-Type': `${type}; charset=utf-8`, 'Cache-Control': 'private, max-age=3600' },
  body,
});

/** They are text in modules, so an app that is bundled has no files to copy. */
export const ASSETS = new Map<unknown, ReturnType<typeof asset>>([
  ['script', asset('text/javascript', SCRIPT)],
  ['style', asset('text/css', STYLE)],
]);

export const assetLink = (name: 'script' | 'style') => link({ asset: name, version: VERSION });
