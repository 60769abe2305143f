import { NonRetryableError } from '../../values/errors.js';
import { errorText } from '../../values/log.js';
import type { Body, PayloadCodec } from '../../values/payload.js';
import { applySchema, type Topic } from '../../values/topic.js';

/** A handler's payload. One that does not fit its schema will not come to fit by being retried. */
export function payloadOf(body: Body, topic: Topic, codec: PayloadCodec): unknown {
  const payload = codec.decode(body);
  try {
    return applySchema(topic, payload);
  } catch (cause) {
    throw new NonRetryableError(errorText(cause), { cause });
  }
}

/** As much of it as can be had for a notice, since a bad payload may be what the message died of. */
export function deadPayloadOf(body: Body, topic: Topic, codec: PayloadCodec): unknown {
  let payload: unknown;
  try {
    payload = codec.decode(body);
    return applySchema(topic, payload);
  } catch {
    return payload;
  }
}
