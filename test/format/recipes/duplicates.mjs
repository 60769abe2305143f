import { deliver, DELIVERIES, hooksOf } from '../webhooks.mjs';

/** Records of `isDuplicate` and `once`, the replies to `DELIVERIES`, and a 400 to `evt_refused`. */
export async function leaveDuplicates(build) {
  let status = 200;
  const controllers = [hooksOf(build.library, 'release', () => status)];
  const { app, duplicates } = await build.start({}, { controllers });
  await app.listen(0, '127.0.0.1');
  for (const delivery of DELIVERIES) await deliver(app, delivery);
  status = 400;
  await deliver(app, ['/stripe', { id: 'evt_refused' }]);

  await duplicates.isDuplicate('a', { scope: '微信' });
  await duplicates.once('paid', () => ({ receipt: 7n, at: new Date(0) }));
}
