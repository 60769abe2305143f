// Nest's decorators as plain calls, for JavaScript files and for classes that are made on the fly.
import { Module } from '@nestjs/common';

/** Applies decorators to a method of a class, and returns the class. */
export function decorate(Class, method, ...decorators) {
  const { prototype } = Class;
  const descriptor = Object.getOwnPropertyDescriptor(prototype, method);
  Reflect.decorate(decorators, prototype, method, descriptor);
  return Class;
}

export function moduleOf(metadata) {
  class FeatureModule {}
  Module(metadata)(FeatureModule);
  return FeatureModule;
}
