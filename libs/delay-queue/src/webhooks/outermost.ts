import type { ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { finalize, tap } from 'rxjs';
import type { Ending } from './reply/first-try.js';
import { DEDUPLICATE } from './route.js';

/** Nest's metadata key. */
const INTERCEPTORS = '__interceptors__';

const endings = new WeakMap<object, Promise<Ending>>();

/**
 * Goes around all of a route's interceptors, since only there can their errors be seen. The reply
 * does not show them: a filter may answer with 200, or `@Res()` may have answered already.
 */
const outermost: NestInterceptor = {
  intercept(context, next) {
    if (context.getType() !== 'http' || !Reflect.hasMetadata(DEDUPLICATE, context.getHandler())) {
      return next.handle();
    }
    const request = context.switchToHttp().getRequest<object>();
    if (endings.has(request)) return next.handle();
    let end: (ending: Ending) => void;
    endings.set(request, new Promise((resolve) => (end = resolve)));
    return next.handle().pipe(
      tap({ error: () => end('error') }),
      finalize(() => end('passed')),
    );
  },
};

/** Leads the interceptors of a method or a controller, if it has any. */
export function watchEndingsOf(target: object): void {
  const own = (Reflect.getMetadata(INTERCEPTORS, target) ?? []) as unknown[];
  if (own.length > 0 && own[0] !== outermost) {
    Reflect.defineMetadata(INTERCEPTORS, [outermost, ...own], target);
  }
}

/**
 * It joins no empty list, since a route's first interceptor changes it: `@Sse` then sends its
 * headers before the handler can throw. The app may add global ones until its routes are built.
 */
export function watchEndings(config: ApplicationConfig, modules: ModulesContainer): void {
  const getGlobal = config.getGlobalInterceptors.bind(config);
  config.getGlobalInterceptors = () => {
    const all = getGlobal();
    const hasAny = all.length + config.getGlobalRequestInterceptors().length > 0;
    if (hasAny && !all.includes(outermost)) all.unshift(outermost);
    return all;
  };
  for (const { controllers } of modules.values()) {
    for (const { metatype } of controllers.values()) if (metatype) watchEndingsOf(metatype);
  }
}

export function endingOf(context: ExecutionContext): Promise<Ending> {
  return endings.get(context.switchToHttp().getRequest()) ?? Promise.resolve('passed');
}
