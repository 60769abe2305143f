import { Inject, Injectable } from '@nestjs/common';
import { MetadataScanner, ModuleRef, ModulesContainer } from '@nestjs/core';
import { ExternalContextCreator } from '@nestjs/core/helpers/external-context-creator.js';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Handler } from '../handlers/handler.js';
import { readHandlerSettings } from '../handlers/handler-options.js';
import { declarationsOf, type HandlerDeclaration } from '../handlers/on-delayed.decorator.js';
import { noticeQueueOf } from '../store/notices.js';
import { locate, refuse } from '../values/arguments.js';
import { InvalidArgumentError } from '../values/errors.js';
import { assertPool } from '../values/limits.js';
import { quote } from '../values/log.js';
import { readTopic } from '../values/topic.js';
import { createInvoker } from './handler-invoker.js';
import type { HandlerSite, Method } from './handler-site.js';
import type { Settings } from './settings.js';

type Configured = Pick<Settings, 'handlerDefaults' | 'handlers' | 'pools'>;

const labelOf = ({ prototype, key }: HandlerSite) => `${prototype.constructor.name}.${key}`;

/** A scoped factory has made nothing at boot, so only its token can tell its class. */
function standInFor(wrapper: InstanceWrapper): unknown {
  const { token } = wrapper;
  if (typeof token !== 'function' || !token.prototype) return undefined;
  // One that is given such an instance passes it on, and its handlers are found where it is made.
  if (wrapper.getCtorMetadata()?.some((given) => given?.instance instanceof token))
    return undefined;
  return Object.create(token.prototype as object);
}

/** Finds the decorated methods of every provider and controller, and makes handlers of them and of functions. */
@Injectable()
export class HandlerExplorer {
  private readonly scanner = new MetadataScanner();
  /** One instance can stand under several tokens. */
  private readonly seen = new WeakSet<object>();
  /** Nest 10 makes a module's providers anew when a lazily loaded module imports it. */
  private readonly explored = new WeakSet<object>();

  constructor(
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
    @Inject(ExternalContextCreator) private readonly contexts: ExternalContextCreator,
  ) {}

  explore(configured: Configured): Handler[] {
    const byTopic = new Map<string, Handler>();
    for (const site of this.newSites()) {
      this.explored.add(site.prototype);
      const label = labelOf(site);
      for (const declaration of declarationsOf(site.prototype, site.key)) {
        const handler = this.read(site, label, declaration, configured);
        const rival = byTopic.get(handler.topic.name);
        if (rival) {
          throw new InvalidArgumentError(
            `Topic ${quote(readTopic(declaration.topic).name)} has two ${handler.kind === 'notice' ? '@OnDead methods' : 'handlers'}, ${rival.label} and ${label}. Keep one` +
              (rival.label === label ? ': list the class in one module, and export it.' : '.'),
          );
        }
        byTopic.set(handler.topic.name, handler);
      }
    }
    return [...byTopic.values()];
  }

  /** For `handle`. The function stands as the method of a provider of this module, so global enhancers apply to it. */
  readFunction(configured: Configured, topic: unknown, handle: unknown, options: unknown): Handler {
    if (typeof handle !== 'function') refuse('handler', 'a function', handle);
    class DelayQueueHandler {
      handle(...args: unknown[]) {
        return (handle as Method)(...args);
      }
    }
    const module = [...this.modules.values()].find((one) => one.providers.has(HandlerExplorer))!;
    const instance = { value: new DelayQueueHandler() };
    const wrapper = Object.create(module.providers.get(HandlerExplorer)!, {
      instance,
    }) as InstanceWrapper;
    const prototype = DelayQueueHandler.prototype as unknown as HandlerSite['prototype'];
    const site = { module, wrapper, isShared: true, prototype, key: 'handle' };
    const label = `from \`handle(${quote(readTopic(topic).name)})\``;
    const handler = this.read(site, label, { kind: 'single', topic, options }, configured);
    // Bound again at its first call, since the app may not have its global enhancers yet.
    let invoke: Handler['invoke'] | undefined;
    return { ...handler, invoke: (args) => (invoke ??= this.bind(site, handler.settings))(args) };
  }

  /** The handlers that have been added to the app since it was last explored. */
  latecomers(): string[] {
    const sites = [...this.newSites()].filter(({ prototype }) => !this.explored.has(prototype));
    for (const { prototype } of sites) this.explored.add(prototype);
    return sites
      .filter(({ prototype, key }) => declarationsOf(prototype, key).length > 0)
      .map(labelOf);
  }

  private read(
    site: HandlerSite,
    label: string,
    { kind, options, topic: named }: HandlerDeclaration,
    { handlerDefaults, handlers, pools }: Configured,
  ): Handler {
    let place = `The handler ${label}`;
    try {
      let topic = readTopic(named);
      let settings = handlerDefaults;
      if (kind === 'notice') {
        topic = { name: noticeQueueOf(topic.name), schema: topic.schema };
      } else {
        const overrides = handlers.get(topic.name);
        if (overrides !== undefined) place += `, with \`handlers[${quote(topic.name)}]\``;
        settings = readHandlerSettings(kind, options, handlerDefaults, overrides);
        if (settings.pool !== undefined) assertPool(settings.pool, pools);
      }
      return { kind, label, topic, settings, invoke: this.bind(site, settings) };
    } catch (error) {
      throw locate(error, place);
    }
  }

  private bind(site: HandlerSite, { enhancers }: Handler['settings']): Handler['invoke'] {
    return createInvoker(site, this.moduleRef, enhancers ? this.contexts : undefined);
  }

  private *newSites(): Generator<HandlerSite> {
    const { seen } = this;
    for (const module of this.modules.values()) {
      for (const wrapper of [...module.providers.values(), ...module.controllers.values()]) {
        if (wrapper.isAlias) continue;
        const isShared = wrapper.isDependencyTreeStatic() && !wrapper.isTransient;
        const instance: unknown = isShared
          ? wrapper.instance
          : (wrapper.instance ?? standInFor(wrapper));
        const hasInstance = typeof instance === 'object' && instance !== null;
        if (!hasInstance || seen.has(instance)) continue;
        seen.add(instance);

        const prototype = Object.getPrototypeOf(instance) as HandlerSite['prototype'] | null;
        for (const key of this.scanner.getAllMethodNames(prototype)) {
          yield { module, wrapper, isShared, prototype: prototype!, key };
        }
      }
    }
  }
}
