import type { BodyRule, Delivery } from '../delivery.js';
import { hashOf } from '../keys.js';
import { notDecrypted, notParsed, readBody } from './body.js';
import { type Message, textIn, textInReply, toTree, withoutRoot } from './tree.js';

const IDENTITY = ['ToUserName', 'AgentID', 'FromUserName', 'CreateTime', 'MsgId'];
const CIPHERTEXT = /^encrypt$/i;
/** An envelope has none of these. Some XML middleware lowers the case of names. */
const PLAINTEXT = /^(MsgType|InfoType|Event|MsgId|CreateTime)$/i;
const TRY_COUNT = /^RetryTimes$/i;
const OF_ONE_TRY = /^(Encrypt|RetryTimes|CreateTime)$/i;

/** A virtual-payment notice is retried 15 times, after 2, 4, 8… seconds: 18.2 hours in all. */
const XPAY_TTL_MS = 24 * 3_600_000;

/** As a number, a long id has been rounded, and may now equal another. */
function isExact(id: unknown): boolean {
  return [id].flat().every((part) => typeof part !== 'number' || Number.isSafeInteger(part));
}

/** The one `xpay_` event that is no notice asks whether to refund, and has a reply of its own. */
function isXpayNotice(tree: Message): boolean {
  const event = textIn(tree, 'Event');
  return event.startsWith('xpay_') && !event.endsWith('_query_notify');
}

const hasNoErrCode: BodyRule = (body = '') => ['', '0'].includes(textInReply(body, 'ErrCode'));

/** WeChat retries on any other body. An encrypted one may hide a failure, so it does not count. */
const acknowledgesXpay: BodyRule = (body) =>
  body !== undefined && (/^(success)?$/i.test(body.trim()) || textInReply(body, 'ErrCode') === '0');

function keyOf(tree: Message, isIdExact: boolean): string {
  const id = typeof tree.MsgId === 'string' ? tree.MsgId.trim() : '';
  if (id !== '' && id !== '0' && isIdExact) {
    const parts = IDENTITY.map((name) => tree[name] ?? '');
    return hashOf(['id', ...parts.map((part) => (typeof part === 'string' ? part.trim() : part))]);
  }
  // A retry gets the key of its first try.
  const isNotice = isXpayNotice(tree);
  const entries = Object.entries(tree)
    .filter(([name]) => !CIPHERTEXT.test(name))
    .map(([name, value]) => [name, isNotice && TRY_COUNT.test(name) ? '0' : value]);
  return hashOf(['whole', entries]);
}

export function readWechat(message: unknown): Delivery & { key: string | undefined } {
  const body = readBody(message);
  // Express 4 leaves `{}` where no parser ran.
  if (body === message && Object.keys(body).length === 0) {
    throw notParsed();
  }
  const fields = withoutRoot(body);
  const tree = toTree(fields);
  const names = Object.keys(tree);
  if (names.length === 0) return { key: undefined };
  if (names.some((name) => CIPHERTEXT.test(name)) && !names.some((name) => PLAINTEXT.test(name))) {
    throw notDecrypted();
  }

  const key = keyOf(tree, isExact(fields.MsgId));
  if (!isXpayNotice(tree)) return { key, isAcknowledged: hasNoErrCode };
  // `CreateTime` is when a notice was sent, which a retry need not keep.
  const lasting = Object.entries(tree).filter(([name]) => !OF_ONE_TRY.test(name));
  const widerKey = hashOf(['xpay', lasting]);
  return { key, widerKey, minTtlMs: XPAY_TTL_MS, isAcknowledged: acknowledgesXpay };
}

/**
 * Makes a key for `isDuplicate` or `once` from a decrypted WeChat or WeCom callback: XML or JSON,
 * as text, bytes or a parser's output. An empty body has none, and a malformed or encrypted one
 * throws. `MsgId` alone, or sender and time, would drop real messages.
 */
export function wechatKey(message: unknown): string | undefined {
  return readWechat(message).key;
}
