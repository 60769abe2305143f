import { readChoice } from '../../../values/arguments.js';
import { isInHeldGroup } from '../reading/rows.js';
import type { Visit } from '../reading/visit.js';
import { link } from '../shared/address.js';
import type { Action } from './action.js';
import { GROUP_ACTIONS, type GroupSubject } from './group-actions.js';
import { MESSAGE_ACTIONS, type MessageSubject } from './message-actions.js';
import { OVERTAKEN } from './results.js';
import { TOPIC_ACTIONS, type TopicSubject } from './topic-actions.js';

export async function readTopic({ admin, address: { topic = '' } }: Visit): Promise<TopicSubject> {
  return { ...(await admin.describe(topic)), topic };
}

export async function readMessage(visit: Visit, maxPayloadBytes = 0): Promise<MessageSubject> {
  const { topic = '', id = '' } = visit.address;
  const reading = visit.admin.inspect(topic, id, { maxPayloadBytes });
  const [details, topicDetails] = await Promise.all([reading, readTopic(visit)]);
  const isHeld = topicDetails.hasGroups && (await isInHeldGroup(visit.admin, details));
  return { ...details, topicDetails, isHeld };
}

export async function readGroup(visit: Visit): Promise<GroupSubject> {
  const { topic = '', group } = visit.address;
  const reading = visit.admin.group(topic, group || null);
  const [details, topicDetails] = await Promise.all([reading, readTopic(visit)]);
  return { ...details, topic, topicDetails };
}

/** The action that an address names, with what it would act on as that is now. */
export async function findAction(visit: Visit) {
  const { action: name, topic, id, group } = visit.address;
  const find = async (
    actions: Record<string, Action<unknown>>,
    read: (visit: Visit) => unknown,
  ) => {
    const action = actions[readChoice(name, 'action', Object.keys(actions))]!;
    const subject: unknown = await read(visit);
    const basis = JSON.stringify(action.basis?.(subject, visit) ?? null);
    return { action, subject, basis, home: { topic, id, group } };
  };
  if (id !== undefined) return find(MESSAGE_ACTIONS, readMessage);
  return group === undefined ? find(TOPIC_ACTIONS, readTopic) : find(GROUP_ACTIONS, readGroup);
}

/** Does what was confirmed, if that still holds. Resolves to the link of the page to show next. */
export async function perform(visit: Visit): Promise<string> {
  const { action, subject, basis, home } = await findAction(visit);
  if (!action.isOffered(subject)) return link({ ...home, ...OVERTAKEN });
  if (basis !== visit.address.basis)
    return link({ ...visit.address, basis: undefined, again: 1, ...OVERTAKEN });
  const result = await action.run(subject, visit);
  return link({ ...(result.done !== 'removed' && home), ...result });
}
