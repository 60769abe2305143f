import { Body, Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import { z } from 'zod';
import { ShopsService } from './shops.service.js';

const Newsletter = z.object({ readers: z.int().min(1).max(100_000) });

@Controller('shops')
export class ShopsController {
  constructor(private readonly shops: ShopsService) {}

  @Get(':shop')
  find(@Param('shop') shop: string) {
    return this.shops.find(shop);
  }

  @Post(':shop/newsletter')
  @HttpCode(202)
  sendNewsletter(
    @Param('shop') shop: string,
    @Body({ schema: Newsletter }) { readers }: z.infer<typeof Newsletter>,
  ) {
    return this.shops.sendNewsletter(shop, readers);
  }

  @Post(':shop/receipt')
  @HttpCode(202)
  sendReceipt(@Param('shop') shop: string) {
    return this.shops.sendReceipt(shop);
  }

  @Post(':shop/stop')
  @HttpCode(200)
  stop(@Param('shop') shop: string) {
    return this.shops.stop(shop);
  }
}
