import { isPromise } from 'node:util/types';
import { ApplicationConfig, ContextIdFactory, type ContextId, ModuleRef } from '@nestjs/core';
import type { ExternalContextCreator } from '@nestjs/core/helpers/external-context-creator.js';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import { isObservable, lastValueFrom } from 'rxjs';
import type { Handler } from '../handlers/handler.js';

type Method = (...args: unknown[]) => unknown;
type Instance = Record<string, Method>;

/** Where a decorated method stands. */
export interface HandlerSite {
  readonly module: Module;
  readonly wrapper: InstanceWrapper;
  /** False if each attempt needs an instance of its own. */
  readonly isShared: boolean;
  readonly prototype: Instance;
  readonly key: string;
}

const CONTEXT_TYPE = 'delay-queue';

/** Calls a handler as Nest would. With `contexts`, through guards, interceptors and filters. */
export function createInvoker(
  { module, wrapper, isShared, key }: HandlerSite,
  moduleRef: ModuleRef,
  contexts: ExternalContextCreator | undefined,
): Handler['invoke'] {
  const bind = (instance: Instance, contextId?: ContextId): Method =>
    contexts
      ? contexts.create(
          instance,
          instance[key]!,
          key,
          undefined,
          undefined,
          contextId,
          wrapper.id,
          undefined,
          CONTEXT_TYPE,
        )
      : // Looked up at each call, so that a test's spy is seen.
        (...args) => instance[key]!(...args);

  const scopedEnhancers = contexts ? scopedGlobalEnhancers(module) : [];
  if (isShared && scopedEnhancers.length === 0) {
    const method = bind(wrapper.instance as Instance);
    return (args) => finish(method(...args));
  }

  return async (args) => {
    const contextId = ContextIdFactory.create();
    moduleRef.registerRequestByContextId(args.at(-1), contextId);
    for (const enhancer of scopedEnhancers) {
      const instance = await resolve(enhancer.host!, enhancer, contextId);
      // Nest looks a transient one up by the provider that it serves.
      if (enhancer.isTransient)
        enhancer.setInstanceByContextId(contextId, { instance, isResolved: true }, wrapper.id);
    }
    const instance: unknown = isShared
      ? wrapper.instance
      : await resolve(module, wrapper, contextId);
    return finish(bind(instance as Instance, contextId)(...args));
  };
}

/** Nest subscribes to what a controller returns or resolves to, and people expect the same here. */
function finish(result: unknown): unknown {
  if (isPromise(result)) return result.then(finish);
  return isObservable(result) ? lastValueFrom(result, { defaultValue: undefined }) : result;
}

/** Through the module's own reference, since another module may use the same token. */
function resolve(module: Module, { token }: InstanceWrapper, contextId: ContextId) {
  const ownRef = module.getProviderByKey<ModuleRef>(ModuleRef).instance;
  return ownRef.resolve<unknown>(token, contextId, { strict: true });
}

/** Nest makes these for controllers only, and would skip them, a guard included, for a provider. */
function scopedGlobalEnhancers(module: Module): InstanceWrapper[] {
  const config = module.getProviderByKey<ApplicationConfig>(ApplicationConfig).instance;
  return [
    ...config.getGlobalRequestGuards(),
    ...config.getGlobalRequestInterceptors(),
    ...config.getGlobalRequestFilters(),
  ];
}
