import { isPromise } from 'node:util/types';
import {
  EXCEPTION_FILTERS_METADATA,
  GUARDS_METADATA,
  INTERCEPTORS_METADATA,
} from '@nestjs/common/constants.js';
import type { ContextId } from '@nestjs/core';
import type {
  ExternalContextCreator,
  ExternalContextOptions,
} from '@nestjs/core/helpers/external-context-creator.js';
import type { InterceptorsConsumer } from '@nestjs/core/interceptors/index.js';
import { defaultIfEmpty, EmptyError, isObservable, lastValueFrom } from 'rxjs';
import { InvalidArgumentError } from '../values/errors.js';
import type { HandlerSite, Instance, Method } from './handler-site.js';

const ENHANCER_KEYS = [GUARDS_METADATA, INTERCEPTORS_METADATA, EXCEPTION_FILTERS_METADATA];
const CONTEXT_TYPE = 'delay-queue';

/** Nest subscribes to what a controller returns or resolves to, and people expect the same here. */
export function finish(result: unknown): unknown {
  if (isPromise(result)) return result.then(finish);
  return isObservable(result) ? lastValueFrom(result, { defaultValue: undefined }) : result;
}

/**
 * Returns a function that wraps an instance's method in its guards, interceptors and filters. The
 * filters run in a step of their own, since Nest would pass off their answer as the method's result.
 */
export function createEnhancer(contexts: ExternalContextCreator, site: HandlerSite) {
  const { module, wrapper, prototype, key } = site;
  const classModuleKey = contexts.getContextModuleKey(prototype.constructor);
  // Otherwise it passes on an instance that Nest made, with its enhancers, under its class.
  if (!classModuleKey || wrapper.token === prototype.constructor) refuseUnmade(site);
  // Nest 10 looks among providers only, and would skip a controller's enhancer classes.
  const creator = Object.create(contexts) as ExternalContextCreator;
  creator.getContextModuleKey = () => classModuleKey || module.token;
  allowEmptyResults(creator);

  return (instance: Instance, contextId?: ContextId): Method => {
    const method = instance[key]!;
    const wrap = (callback: Method, options: ExternalContextOptions): Method =>
      creator.create(
        instance,
        callback,
        key,
        undefined,
        undefined,
        contextId,
        wrapper.id,
        options,
        CONTEXT_TYPE,
      );

    const isForgiven = async (error: unknown, args: unknown[]) => {
      const rethrow = () => {
        throw error;
      };
      // So that it inherits the method's metadata, which names its filters.
      Object.setPrototypeOf(rethrow, method);
      try {
        return (await finish(wrap(rethrow, { filters: true })(...args))) === true;
      } catch (thrown) {
        // Nest 12 subscribes to a filter's observable itself, and throws this if it is empty.
        if (thrown instanceof EmptyError) return false;
        throw thrown;
      }
    };

    const guarded = wrap(method, { guards: true, interceptors: true });
    return async (...args) => {
      try {
        return await finish(await guarded(...args));
      } catch (error) {
        if (await isForgiven(error, args)) return undefined;
        throw error;
      }
    };
  };
}

/**
 * Nest throws if an Observable ends with no value, although a handler's has then done its work. This
 * goes around the handler alone: an interceptor's `EMPTY` may stand for an error that it only logged.
 */
function allowEmptyResults(creator: ExternalContextCreator): void {
  const own = creator as unknown as {
    interceptorsConsumer: Pick<InterceptorsConsumer, 'intercept'>;
  };
  const consumer = own.interceptorsConsumer;
  const neverEmpty = (result: unknown) =>
    isObservable(result) ? result.pipe(defaultIfEmpty(undefined)) : result;
  own.interceptorsConsumer = {
    intercept: (interceptors, args, instance, method, next, type) =>
      consumer.intercept(interceptors, args, instance, method, () => next().then(neverEmpty), type),
  };
}

/** Nest makes only the enhancer classes that it saw in its scan, and skips the rest, a guard included. */
function refuseUnmade({ module, prototype, key }: HandlerSite): void {
  const named = [prototype.constructor, prototype[key]!].flatMap((target) =>
    ENHANCER_KEYS.flatMap((name) => (Reflect.getMetadata(name, target) ?? []) as object[]),
  );
  for (const enhancer of named) {
    if (typeof enhancer !== 'function' || module.injectables.has(enhancer)) continue;
    throw new InvalidArgumentError(
      `Nest has not made ${enhancer.name}, and would skip it. List ${prototype.constructor.name} itself in \`providers\`, or give the decorator an instance.`,
    );
  }
}
