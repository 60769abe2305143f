import {
  type CanActivate,
  type ExecutionContext,
  ForbiddenException,
  Injectable,
} from '@nestjs/common';
import type { Request } from 'express';

const ADDRESSES = ['127.0.0.1', '::1', '::ffff:127.0.0.1'];
const HOSTNAMES = ['127.0.0.1', '[::1]', 'localhost'];

/** The name is checked too: another site's page can point its own name at this address. */
@Injectable()
export class LoopbackOnlyGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { socket, hostname } = context.switchToHttp().getRequest<Request>();
    if (ADDRESSES.includes(socket.remoteAddress ?? '') && HOSTNAMES.includes(hostname)) return true;
    throw new ForbiddenException('The dashboard is served on loopback only.');
  }
}
