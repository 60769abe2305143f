import { Inject, Injectable } from '@nestjs/common';
import { MetadataScanner, ModuleRef, ModulesContainer } from '@nestjs/core';
import { ExternalContextCreator } from '@nestjs/core/helpers/external-context-creator.js';
import type { Handler } from '../consumer/handler.js';
import { type HandlerSettings, readHandlerSettings } from '../consumer/handler-options.js';
import { declarationsOf, type HandlerDeclaration } from '../consumer/on-delayed.decorator.js';
import { locate } from '../values/arguments.js';
import { InvalidArgumentError } from '../values/errors.js';
import { quote } from '../values/log.js';
import { readTopic } from '../values/topic.js';
import { createInvoker, type HandlerSite } from './handler-invoker.js';

export interface FoundHandler extends Handler {
  /** `Class.method`, for messages. */
  readonly label: string;
}

/** Finds the decorated methods of every provider and controller. */
@Injectable()
export class HandlerExplorer {
  private readonly scanner = new MetadataScanner();

  constructor(
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
    @Inject(ExternalContextCreator) private readonly contexts: ExternalContextCreator,
  ) {}

  explore(defaults: HandlerSettings): FoundHandler[] {
    const byTopic = new Map<string, FoundHandler>();
    for (const site of this.sites()) {
      const { prototype, key } = site;
      const label = `${prototype.constructor.name}.${key}`;
      for (const declaration of declarationsOf(prototype, key)) {
        const handler = this.read(site, label, declaration, defaults);
        const rival = byTopic.get(handler.topic.name);
        if (rival) {
          throw new InvalidArgumentError(
            `Topic ${quote(handler.topic.name)} has two handlers, ${rival.label} and ${label}. Keep one` +
              (rival.label === label ? ': list the class in one module, and export it.' : '.'),
          );
        }
        byTopic.set(handler.topic.name, handler);
      }
    }
    return [...byTopic.values()];
  }

  private read(
    site: HandlerSite,
    label: string,
    declared: HandlerDeclaration,
    defaults: HandlerSettings,
  ) {
    try {
      const topic = readTopic(declared.topic);
      const settings = readHandlerSettings(declared.kind, declared.options, defaults);
      const contexts = settings.enhancers ? this.contexts : undefined;
      return { label, topic, settings, invoke: createInvoker(site, this.moduleRef, contexts) };
    } catch (error) {
      throw locate(error, `The handler ${label}`);
    }
  }

  private *sites(): Generator<HandlerSite> {
    // One instance can stand under several tokens.
    const seen = new Set<unknown>();
    for (const module of this.modules.values()) {
      for (const wrapper of [...module.providers.values(), ...module.controllers.values()]) {
        if (wrapper.isAlias) continue;
        const isShared = wrapper.isDependencyTreeStatic() && !wrapper.isTransient;
        const instance = wrapper.instance;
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
