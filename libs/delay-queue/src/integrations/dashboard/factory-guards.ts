import {
  type CanActivate,
  type ExecutionContext,
  type ForwardReference,
  Inject,
  Injectable,
  type OnModuleInit,
  Scope,
  type ScopeOptions,
  type Type,
} from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { isObservable, lastValueFrom } from 'rxjs';
import { InvalidArgumentError } from '../../values/errors.js';
import { type Guard, SETTINGS, type Settings } from './options.js';

/** Runs the guards that a factory gave, which come too late for Nest to find. */
@Injectable()
export class FactoryGuards implements CanActivate, OnModuleInit {
  private guards!: CanActivate[];

  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(ModuleRef) private readonly app: ModuleRef,
  ) {}

  /** Only now does Nest know every provider's scope. */
  async onModuleInit(): Promise<void> {
    this.guards = await Promise.all(this.settings.guards.map((guard) => this.make(guard)));
  }

  async canActivate(context: ExecutionContext): Promise<boolean> {
    for (const guard of this.guards) {
      const answer = await guard.canActivate(context);
      if (!(isObservable(answer) ? await lastValueFrom(answer) : answer)) return false;
    }
    return true;
  }

  private async make(guard: Guard): Promise<CanActivate> {
    if (typeof guard !== 'function') return guard;
    // Before Nest 12, `create` would never settle, or would inject an object that was never constructed.
    if (isRequestScoped(guard, this.app)) {
      throw new InvalidArgumentError(
        `${guard.name} is request-scoped, or injects something that is, so a factory cannot give it. ` +
          'Put `guards` beside the factory, in the options of DelayQueueDashboardModule.forRootAsync.',
      );
    }
    return this.app.create(guard);
  }
}

function isRequestScoped(guard: Type, app: ModuleRef): boolean {
  const read = <Value>(key: string) => Reflect.getMetadata(key, guard) as Value | undefined;
  const tokens = [...(read<unknown[]>('design:paramtypes') ?? [])];
  const injected = read<{ index: number; param: unknown }[]>('self:paramtypes') ?? [];
  for (const { index, param } of injected) tokens[index] = param;
  for (const { type } of read<{ type: unknown }[]>('self:properties_metadata') ?? []) {
    tokens.push(type);
  }
  const scopes = [
    read<ScopeOptions>('scope:options')?.scope,
    ...tokens.map((one) => scopeOf(one, app)),
  ];
  return scopes.includes(Scope.REQUEST);
}

function scopeOf(token: unknown, app: ModuleRef): Scope | undefined {
  try {
    const { forwardRef } = token as Partial<ForwardReference<() => unknown>>;
    return app.introspect((forwardRef?.() ?? token) as Type).scope;
  } catch {
    // It is optional, or `create` will say that it is missing.
    return undefined;
  }
}
