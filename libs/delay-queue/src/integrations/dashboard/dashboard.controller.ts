import type { IncomingHttpHeaders } from 'node:http';
import { Get, Inject, Post, Req, Res } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { isZone } from '../../values/time-zone.js';
import { type Answer, Dashboard } from './dashboard.js';
import { readAddress } from './shared/address.js';

/** What Express's and Fastify's requests share. */
interface Request {
  url: string;
  headers: IncomingHttpHeaders;
}

const HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'Content-Type': 'text/html; charset=utf-8',
  'Cache-Control': 'no-store',
  // Addresses hold ids. With `no-referrer`, our own forms would not name their origin.
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
};

const FOREIGN: Answer = {
  status: 403,
  headers: { 'Content-Type': 'text/plain; charset=utf-8' },
  body:
    'This request did not come from the dashboard, and changed nothing. ' +
    'If it did, have your proxy pass on the Host, Origin and Sec-Fetch-Site headers.',
};

/** Browsers send `Sec-Fetch-Site` only over HTTPS and to localhost. No page can set either header. */
function isFromOwnPage({ host, origin = '', 'sec-fetch-site': site }: IncomingHttpHeaders) {
  if (site !== undefined) return site === 'same-origin';
  return URL.canParse(origin) && new URL(origin).host === host;
}

/** It replies by itself, so that the app's interceptors cannot wrap a page, and it reads no body. */
export class DashboardController {
  constructor(
    @Inject(Dashboard) private readonly dashboard: Dashboard,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
  ) {}

  @Get()
  async show(@Req() { url, headers }: Request, @Res() response: unknown): Promise<void> {
    // A link from elsewhere names no origin. A script does, and the app's CORS might let it read.
    const isForeign = headers.origin !== undefined && !isFromOwnPage(headers);
    this.send(
      response,
      isForeign ? FOREIGN : await this.dashboard.show(readAddress(url), zoneIn(headers)),
    );
  }

  @Post()
  async act(@Req() { url, headers }: Request, @Res() response: unknown): Promise<void> {
    const isForeign = !isFromOwnPage(headers);
    this.send(
      response,
      isForeign ? FOREIGN : await this.dashboard.act(readAddress(url), zoneIn(headers)),
    );
  }

  private send(response: unknown, { status, headers, body }: Answer): void {
    const { httpAdapter } = this.host;
    for (const [name, value] of Object.entries({ ...HEADERS, ...headers })) {
      httpAdapter.setHeader(response, name, value);
    }
    httpAdapter.reply(response, body, status);
  }
}

/** The page's script sets the cookie. */
function zoneIn({ cookie = '' }: IncomingHttpHeaders): string {
  const zone = /(?:^|; )delay-queue-zone=([\w/+-]{1,64})/.exec(cookie)?.[1];
  return isZone(zone) ? zone : 'UTC';
}
