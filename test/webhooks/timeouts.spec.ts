import { Controller, Post, RequestTimeoutException, UseInterceptors } from '@nestjs/common';
import { Deduplicate } from 'nestjs-delay-queue';
import { from, mergeMap, race, throwError } from 'rxjs';
import { deferred } from '../support/waiting.js';
import { byHeader, PLATFORMS, twoInstances, withId } from './instances.js';

let runs, work, timeUp;
/** Does what rxjs's `timeout` does, at a moment that the test chooses. */
const giveUp = {
  intercept: (_, next) =>
    race(
      next.handle(),
      from(timeUp.promise).pipe(mergeMap(() => throwError(() => new RequestTimeoutException()))),
    ),
};

@Controller()
@UseInterceptors(giveUp)
class Slow {
  @Post('slow') @Deduplicate(byHeader) slow() {
    runs++;
    timeUp.resolve();
    return work.promise;
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  const pair = twoInstances(platform, [Slow]);

  it('remembers a handler that succeeded after an interceptor had answered 408', async () => {
    [runs, work, timeUp] = [0, deferred(), deferred()];
    const request = withId();
    expect((await pair.a.send('/slow', request)).status).toBe(408);
    timeUp = deferred();
    work.resolve('paid');
    const repeat = await pair.b.send('/slow', request);
    expect([repeat.body, runs]).toEqual(['paid', 1]);
  });
});
