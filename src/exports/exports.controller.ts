import { Body, Controller, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { ExportsService } from './exports.service.js';

const NewExport = z.object({ months: z.int().min(1).max(12) });

@Controller('exports')
export class ExportsController {
  constructor(private readonly exports: ExportsService) {}

  @Post()
  @HttpCode(202)
  start(@Body({ schema: NewExport }) { months }: z.infer<typeof NewExport>) {
    return this.exports.start(months);
  }

  @Get(':id')
  find(@Param('id') id: string) {
    return this.exports.find(id);
  }

  @Get(':id/result')
  result(@Param('id') id: string, @Query('timeout') timeout?: string) {
    return this.exports.result(id, timeout);
  }
}
