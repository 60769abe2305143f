// What the examples in the library's comments may use without declaring it.
/* eslint-disable @typescript-eslint/no-unused-vars -- the examples are appended to this file */
import type { AsyncLocalStorage } from 'node:async_hooks';
import { createBullBoard } from '@bull-board/api';
import type { IServerAdapter } from '@bull-board/api/typings/app';
import { Body, type CanActivate, Post, type Type, UseGuards } from '@nestjs/common';
import type { ModuleRef } from '@nestjs/core';
import type { HealthCheckService } from '@nestjs/terminus';
import { Test } from '@nestjs/testing';
import {
  type BatchMessage,
  type DeadNotice,
  Deduplicate,
  type DeduplicateOptions,
  defineTopic,
  type DelayedMessage,
  type DelayQueueAdmin,
  DelayQueueModule,
  type DelayQueueOptions,
  type DelayQueueService,
  type DuplicateCheckerService,
  type HandlerDefaults,
  type HandlerOptions,
  NonRetryableError,
  OnDead,
  OnDelayed,
  OnDelayedBatch,
  RetryAfterError,
  senders,
  type WebhookRequest,
} from 'nestjs-delay-queue';
import { delayQueueBoard } from 'nestjs-delay-queue/bull-board';
import { DelayQueueDashboardModule } from 'nestjs-delay-queue/dashboard';
import {
  type DelayQueueOutbox,
  DelayQueueOutboxModule,
  outboxTableSql,
} from 'nestjs-delay-queue/outbox';
import type { DelayQueueHealthIndicator } from 'nestjs-delay-queue/terminus';
import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { z } from 'zod';

declare const queue: DelayQueueService, admin: DelayQueueAdmin, tester: DelayQueueTester;
declare const duplicates: DuplicateCheckerService, outbox: DelayQueueOutbox;
declare const indicator: DelayQueueHealthIndicator, health: HealthCheckService;
declare const dataSource: DataSource, tx: EntityManager, queryRunner: QueryRunner;
declare const moduleRef: ModuleRef, serverAdapter: IServerAdapter;
declare const expect: typeof import('@jest/globals').expect;

declare const AppModule: Type, AuthModule: Type, ConfigModule: Type;
declare const OperatorGuard: Type<CanActivate>, SignatureGuard: Type<CanActivate>;
declare const id: number, ids: number[], orderId: number, userId: string, tenantId: string;
declare const event: { id: string }, error: unknown;
declare const config: ConfigService, signer: { token(): Promise<string> };
declare const storage: AsyncLocalStorage<Record<string, string>>;

declare class ConfigService {
  get<Value>(name: string): Value;
}
declare class Order {
  id: number;
  status?: string;
}
interface SignedIn extends WebhookRequest {
  user: { id: string };
}

declare function alertSupport(text: string): Promise<void>;
declare function closeIfUnpaid(id: number, signal?: AbortSignal): Promise<void>;
declare function pushToAll(tokens: string[]): Promise<void>;
declare function record(event: unknown): Promise<string>;
