import fs from 'fs'; import { Redis } from 'ioredis';
import { startRedis } from '../test/support/redis-server.mjs';
import { drain, rate, idOf, PAYLOAD } from './tools.mjs';
const { open } = await import(`./subjects/${process.env.S??'ours-grouped'}.mjs`);
const N = +process.env.N||20000, C=+process.env.C||100; const out=[];
for (const stage of [0,1,2]) {
 const server = await startRedis(); const r = new Redis(server.url,{retryStrategy:null}); r.on('error',()=>{});
 const s = await open(server.port, 'orders');
 if (stage) await rate(N, C, (n) => s.schedule(idOf(n), PAYLOAD, 0));
 if (stage>1) await (process.env.CANCEL ? rate(N,C,(n)=>s.cancel(idOf(n))) : drain(s, N, C));
 await s.close(); fs.rmSync('/tmp/p/cg.out',{force:true}); await r.shutdown('NOSAVE').catch(()=>{}); await new Promise(r=>setTimeout(r,1200));
 out.push(+/summary: (\d+)/.exec(fs.readFileSync('/tmp/p/cg.out','utf8'))[1]); await server.stop();
}
console.log('schedule', Math.round((out[1]-out[0])/N), 'then', Math.round((out[2]-out[1])/N));
