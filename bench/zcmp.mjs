import { Redis } from 'ioredis';
import { startRedis } from '../test/support/redis-server.mjs';
import { rate, idOf, PAYLOAD } from './tools.mjs';
const builds = (process.env.B ?? 'released,current').split(','); const S = {};
for (const b of builds) { process.env.BENCH_BUILD = b; const { open } = await import('./subjects/ours.mjs?' + b);
 const server = await startRedis(); S[b] = { server, r: new Redis(server.url), s: await open(server.port, 'orders'), out: {} }; }
const works = {
 schedule: [30000, (s,N) => rate(N, 100, (n) => s.schedule(idOf(n), PAYLOAD, 3600000))],
 reschedule: [30000, (s,N) => rate(N, 100, (n) => s.reschedule(idOf(n), 7200000))],
 cancel: [30000, (s,N) => rate(N, 100, (n) => s.cancel(idOf(n)))],
 one: [2000, (s,N) => rate(N, 1, (n) => s.schedule(idOf(n), PAYLOAD, 3600000))] };
for (let i=0;i<(+process.env.R||17);i++) for (const [w,[N,f]] of Object.entries(works)) for (const b of i%2?builds:builds.toReversed()) {
  const {r,s,out}=S[b]; await r.config('RESETSTAT');
  const cpu = async () => { const t = await r.info('cpu'); return +/used_cpu_sys:(\S+)/.exec(t)[1] + +/used_cpu_user:(\S+)/.exec(t)[1]; };
  const c0 = await cpu(), n0 = process.cpuUsage(); const v = await f(s,N); const n = process.cpuUsage(n0);
  const calls = +/evalsha:calls=(\d+)/.exec(await r.info('commandstats'))[1];
  if (i>1) (out[w]??=[]).push([v, (await cpu()-c0)*1e6/N, (n.user+n.system)/N, N/calls]); if (w==='one') await r.flushall();
}
const med=(a)=>a.toSorted((x,y)=>x-y)[a.length>>1];
for (const w in works) console.log(w.padEnd(11), builds.map(b=>[0,1,2,3].map(k=>med(S[b].out[w].map(x=>x[k])).toFixed(k?2:0)).join(' ')).join('  |  '), builds[1] && med(S[builds[1]].out[w].map((x,i)=>x[0]/S[builds[0]].out[w][i][0])).toFixed(2));
for (const b of builds) { await S[b].s.close(); S[b].r.disconnect(); await S[b].server.stop(); }
