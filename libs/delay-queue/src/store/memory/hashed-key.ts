import { randomInt } from 'node:crypto';
import type { DuplicateKey } from '../duplicate-store.js';

/** Senders choose the ids, and must not be able to choose ones that collide. */
const SEED = randomInt(2 ** 30);

function mix(hash: number, text: string): number {
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash;
}

export interface HashedKey extends DuplicateKey {
  /** 32 bits, and never 0. */
  readonly hash: number;
}

export function hashKey(scope: string, id: string): HashedKey {
  return { scope, id, hash: mix(mix(SEED, scope) ^ (scope.length << 16), id) || 1 };
}
