import type {
  BeforeHookResult,
  BoardOptions,
  BullBoardQueues,
  ControllerHandlerReturnType,
  HookContext,
} from '@bull-board/api/typings/app';
import type { ModuleRef } from '@nestjs/core';
import { readBoolean, readOptions, refuse } from '../../values/arguments.js';
import { errorText } from '../../values/log.js';
import { BoardSource } from './board-source.js';
import { RETRY_ALL_ROUTE, whyUnsupported } from './refusals.js';
import { TopicAdapter } from './topic-adapter.js';

/** The options of `delayQueueBoard`. */
export interface DelayQueueBoardOptions {
  /** Hides every button that changes something, and refuses its request. Default `false`. */
  readOnly?: boolean;
}

/**
 * Makes the options with which Bull Board shows every topic of the app's queue. The board shows
 * payloads and has no login of its own, so mount it behind authentication.
 *
 * @example
 * ```ts
 * createBullBoard({ queues: [], serverAdapter, options: delayQueueBoard(moduleRef) });
 * ```
 */
export function delayQueueBoard(app: ModuleRef, options?: DelayQueueBoardOptions): BoardOptions {
  if (typeof app?.get !== 'function') refuse('app', "Nest's ModuleRef", app);
  const { readOnly = false } = readOptions(options, 'options', ['readOnly']);
  const isReadOnly = readBoolean(readOnly, 'readOnly');
  // Found at the first request: the board may be made before the queue is.
  let source: BoardSource | undefined;
  const tallies = new WeakMap<HookContext['request'], { retried: number }>();

  // Topics are looked up as requests come, so a board that nobody has open costs Redis nothing.
  const before = async ({ method, route, request }: HookContext): Promise<BeforeHookResult> => {
    const { queues, params } = request;
    const name = params.queueName as string | undefined;
    try {
      source ??= new BoardSource(app);
      if (name === undefined || !queues.has(name)) await followTopics(queues, source, isReadOnly);
    } catch (error) {
      return {
        allow: false,
        status: 500,
        errorKey: 'ERRORS.INTERNAL_SERVER_ERROR',
        message: errorText(error),
      };
    }
    const adapter = name === undefined ? undefined : queues.get(name);
    if (!(adapter instanceof TopicAdapter) || method === 'get') return;
    if (isReadOnly) return { allow: false, status: 405, errorKey: 'ERRORS.QUEUE_READ_ONLY' };
    const message = whyUnsupported(route, params);
    if (message) return { allow: false, status: 405, message };
    // Read late, since Bull Board checks the body after this hook.
    const pickedAt = () => new Date((request.body as { runAt: number }).runAt);
    if (route === RETRY_ALL_ROUTE) tallies.set(request, { retried: 0 });
    const purpose = { tally: tallies.get(request), pickedAt };
    request.queues = new Map([[adapter.getName(), adapter.with(purpose)]]);
  };

  // Bull Board counts every job that it tried, and its page blames eviction for any that it `skipped`.
  const after = ({ request }: HookContext, result: ControllerHandlerReturnType) => {
    const tally = tallies.get(request);
    return tally && result.status === 200 ? { ...result, body: { ...tally, skipped: 0 } } : result;
  };

  return {
    handlerHooks: { before, after },
    uiConfig: { boardTitle: 'Delay queue', hideRedisDetails: true },
  };
}

async function followTopics(queues: BullBoardQueues, source: BoardSource, isReadOnly: boolean) {
  const names = new Set<string>();
  for (const topic of await source.admin.topics()) {
    // A BullMQ queue on the same board keeps its name. No topic has a space in its own.
    const isTaken = queues.has(topic) && !(queues.get(topic) instanceof TopicAdapter);
    const name = isTaken ? `${topic} (delay queue)` : topic;
    if (!queues.has(name)) queues.set(name, new TopicAdapter(source, topic, name, isReadOnly));
    names.add(name);
  }
  for (const [name, adapter] of queues) {
    if (adapter instanceof TopicAdapter && !names.has(name)) queues.delete(name);
  }
}
