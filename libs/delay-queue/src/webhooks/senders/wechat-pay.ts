import type { BodyRule, Delivery } from '../delivery.js';
import { hashOf, isAbsent } from '../keys.js';
import { readBody } from './body.js';
import { textIn, textInReply, toTree, withoutRoot } from './tree.js';

/** API v2 is told of a failure with 200 and `return_code` FAIL. */
const acknowledgesV2: BodyRule = (body = '') =>
  /^success$/i.test(body.trim()) || textInReply(body, 'return_code') === 'SUCCESS';

const OF_ONE_TRY = ['nonce_str', 'sign'];

export function readWechatPay(message: unknown): Delivery {
  const body = readBody(message);
  if (!isAbsent(body.id)) return { key: body.id };

  const tree = toTree(withoutRoot(body));
  const text = (name: string) => textIn(tree, name);
  // A refund's `req_info` is encrypted in ECB mode, with no nonce, so each try has the same text.
  const id = text('req_info') || text('transaction_id');
  if (!id || !text('return_code')) return { key: undefined };
  // A parser that makes numbers has cut its 28 digits to those that many payments share.
  if (/^[\d.]+e\+\d+$/.test(id)) {
    const lasting = Object.entries(tree).filter(([name]) => !OF_ONE_TRY.includes(name));
    return { key: hashOf(lasting), isAcknowledged: acknowledgesV2 };
  }
  const key = [text('mch_id'), id, text('result_code'), text('trade_state')];
  return { key, isAcknowledged: acknowledgesV2 };
}
