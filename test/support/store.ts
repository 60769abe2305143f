import {
  cancelAll,
  groups,
  list,
  scan,
  takeAll,
} from '../../libs/delay-queue/src/store/admin-walks.js';

/** Stores settings as a boot would, and leaves no process behind that declares them. */
export async function storeSettings({ declarations }, topic, settings, onDead = false) {
  const { revision } = await declarations.read(topic);
  const inForce = { declarations: '[]', settings, onDead };
  expect(await declarations.write(topic, revision, inForce)).not.toBe(false);
}

/** What the services make of a store's steps, without their checks and their decoding. */
export const adminOf = ({ admin }) => ({
  get: async (topic, id) => (await admin.inspect(topic, id)).message,
  counts: async (topic) => (await admin.describe(topic)).counts,
  list: (...args) => list(admin, ...args),
  scan: (topic, selection) => scan(admin, topic, selection),
  groups: (topic) => groups(admin, topic),
  cancelAll: (topic, selection) => cancelAll(admin, topic, selection),
  replayAll: (topic) => takeAll(admin, topic, { action: 'replay', state: 'dead' }),
  purge: (topic, state) => takeAll(admin, topic, { action: 'purge', state }),
  replay: admin.replay.bind(admin),
  setPaused: admin.setPaused.bind(admin),
  limitGroup: admin.limitGroup.bind(admin),
});
