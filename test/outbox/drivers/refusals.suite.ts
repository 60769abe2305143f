import { InvalidArgumentError } from 'nestjs-delay-queue';
import {
  BEFORE,
  CALLS,
  everythingIn,
  expectNoSecretsIn,
  failureOf,
  TENANT,
  UNDO,
} from './scene.js';

const OUTSIDE = /no open transaction.*would commit the write by itself/s;

/** What is refused through a library, and that no refusal shows a payload or context. */
export function refusalsSuite(scene, otherDatabase) {
  const transaction = (work) => scene.library.transaction(work);

  function expectTooLate(error) {
    expectNoSecretsIn(error);
    if (scene.library.ended?.test(error.message)) return;
    expect(error.message).toMatch(OUTSIDE);
    expect(error).toBeInstanceOf(InvalidArgumentError);
  }

  /** One branch throws while the other's statement is on its way, and that one then makes the call. */
  async function makeLate(call, begin) {
    let refusal;
    const work = async (own) => {
      await begin(own);
      const late = (async () => {
        await scene.library.run(own, 'SELECT 1');
        return scene.make(call, own);
      })();
      refusal = late.then(
        () => new Error(`${call.name} was not refused.`),
        (error) => error,
      );
      await Promise.all([late, Promise.reject(UNDO)]);
    };
    await expect(transaction(work)).rejects.toBe(UNDO);
    return refusal;
  }

  describe.each([
    ['that has not written', () => {}],
    ['that has written', (own) => scene.order(own, 'undone')],
  ])('a call that goes out behind the ROLLBACK of a transaction %s', (_, begin) => {
    it('is refused, and leaves nothing', async () => {
      const refusals = [];
      for (const call of CALLS) refusals.push(await makeLate(call, begin));
      expect(await scene.state()).toEqual(BEFORE);
      expect(await scene.orders()).toEqual([]);
      refusals.forEach(expectTooLate);
    });

    it('does not join the transaction that gets its connection next', async () => {
      const bystander = async (own) => {
        await scene.order(own, 'kept');
        await scene.library.run(own, 'SELECT 1');
      };
      const calls = [...CALLS, ...CALLS];
      const both = (call) => Promise.all([makeLate(call, begin), transaction(bystander)]);
      const results = await Promise.all(calls.map(both));
      expect(await scene.state()).toEqual(BEFORE);
      expect(await scene.orders()).toEqual(calls.map(() => 'kept'));
      for (const [refusal] of results) expectTooLate(refusal);
    });
  });

  it('a handle whose transaction has committed is refused, and writes nothing', async () => {
    let kept;
    await transaction((own) => scene.order((kept = own)));
    for (const call of CALLS) expectTooLate(await failureOf(() => scene.make(call, kept)));
    expect(await scene.state()).toEqual(BEFORE);
  });

  it('a handle that would commit by itself is refused, and writes nothing', async () => {
    for (const outsider of Object.values(scene.library.outsiders)) {
      for (const call of CALLS) {
        const wrapped = await failureOf(() => scene.make(call, outsider));
        expect(wrapped.message).toMatch(scene.library.misused ?? OUTSIDE);
        expect(wrapped).toBeInstanceOf(InvalidArgumentError);
        expectNoSecretsIn(wrapped);

        const args = call.argsFor(scene.topic);
        const bare = await failureOf(() => scene.app.outbox[call.name](outsider, ...args));
        expect(bare).toBeInstanceOf(InvalidArgumentError);
        expectNoSecretsIn(bare);
      }
    }
    expect(await scene.state()).toEqual(BEFORE);
  });

  it('an outbox on the other kind of database refuses the transaction by name', async () => {
    const app = await scene.boot({}, { on: otherDatabase });
    for (const call of CALLS) {
      const error = await failureOf(() => transaction((own) => scene.make(call, own, app)));
      expect(error.message).toMatch(/PostgreSQL.*MySQL|MySQL.*PostgreSQL/s);
      expect(error).toBeInstanceOf(InvalidArgumentError);
      expectNoSecretsIn(error);
    }
    await app.outbox.flush();
    expect(await app.admin.topics()).toEqual([]);
    expect(await scene.state()).toEqual(BEFORE);
    await app.close();
  });

  describe('a write that the database refuses', () => {
    const { database } = scene;
    beforeAll(() =>
      database.rows(`ALTER TABLE ${database.table} ADD CONSTRAINT shut CHECK (topic <> 'shut')`),
    );

    it.each([
      ['plain context', TENANT],
      ['context that SQL must escape', String.raw`${TENANT}, O'Neil "Jr" \ ? $1`],
    ])("rejects with the library's error, less the payload and %s", async (_, tenant) => {
      Object.assign(scene, { tenant, topic: 'shut' });
      const { codeOf } = scene.library;
      const ordinary = await failureOf(() => transaction((own) => scene.order(own, 'closed')));
      expect(String(codeOf(ordinary))).toMatch(/^(23514|3819|4025)$/);

      for (const call of CALLS.filter(({ name }) => name !== 'isDuplicate')) {
        const error = await failureOf(() => transaction((own) => scene.make(call, own)));
        expect(error.constructor).toBe(ordinary.constructor);
        expect([error.code, codeOf(error)]).toEqual([ordinary.code, codeOf(ordinary)]);
        expect(everythingIn(error)).toMatch(/constraint \W+shut/i);
        expectNoSecretsIn(error);
      }
    });
  });
}
