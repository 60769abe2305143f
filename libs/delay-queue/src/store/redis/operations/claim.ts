import { uniqueId } from '../../../values/id.js';
import type { Placement } from '../../../values/placement.js';
import {
  type Claim,
  type ClaimedMessage,
  type ClaimRequest,
  usesGroups,
} from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { readRecord } from './record.js';
import { decodeStored, STORE_SETTINGS_LUA, STORED_LUA, type StoredValues } from './configure.js';
import { CHOOSING_LUA } from './groups/choosing.lua.js';
import { readRow } from './groups/places.lua.js';
import { UPKEEP_LUA } from './groups/upkeep.lua.js';
import { DUE_ORDER_LUA } from './pending.lua.js';
import { RATE_LIMIT_LUA } from './rate-limit.lua.js';
import { type BuriedValues, decodeBuried, RECOVERY_LUA } from './recover.js';
import { splitTexts } from './script.js';
import { decodeSettled, encodeOwned, SETTLE_LUA, type SettleCodes } from './settle.js';
import { CLAIM_NEXT_LUA } from './shortcuts.lua.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';
import { TRACKING_LUA } from './tracking.lua.js';

/** A claim ends with the message that takes it past this. */
const MAX_CLAIM_BYTES = 512 * 1024;

const LEASE_LUA = `
-- Marks ids as running. Their due times stand in 'dueTexts', 'stride' apart. Returns the histories
-- of those that have one.
local function lease(ids, dueTexts, stride, token, heldUntil)
  local entries, leases, histories = {}, {}, nil
  local earlier, score = call('HMGET', STATE, unpack(ids)), int(heldUntil)
  local before, after = aroundFirstDue(token)
  for i = 1, #ids do
    local id, at = ids[i], 2 * i
    entries[at - 1], entries[at] = id, before .. dueTexts[stride * i] .. after
    leases[at - 1], leases[at] = score, id
    if earlier[i] then histories = histories or {} end
  end
  if histories then
    ${STATE_LUA}
    for i = 1, #ids do
      local state = parse(ids[i], earlier[i])
      if state then
        state.phase, state.token, state.due = 'R', token, tonumber(dueTexts[stride * i])
        state.attempts = state.attempts + 1
        histories[#histories + 1] = { i - 1, state.attempts, state.losses, state.failure }
        entries[2 * i] = render(state)
      end
    end
  end

  local filler = #ids >= 8 and filler()
  if filler then
    call('ZADD', LEASES, '0', filler, unpack(leases))
    call('ZREM', LEASES, filler)
  else
    call('ZADD', LEASES, unpack(leases))
  end
  writeOrUndo(function()
    if not filler then return call('HSET', STATE, unpack(entries)) end
    call('HSET', STATE, filler, '', unpack(entries))
    call('HDEL', STATE, filler)
  end, function() call('ZREM', LEASES, unpack(ids)) end)
  return histories
end
`;

/**
 * Starts a claim in either format.
 * args: token, most messages, lease in milliseconds, the ids and tokens of successes to record
 * first, and perhaps a rate limit, its window, settings as JSON, whether to take a digest and
 * whether deaths must store notices.
 * Values: token; when to claim again (-1 for never); the results of the successes; and, if there
 * are any, for each message with a history its position, attempt, lost leases and last error, and
 * those made dead. Format 2 or tracking adds the stored settings, and whether it is format 2.
 * Records: one for each message, then their ids and due times in turn; in format 2, their rows.
 */
const PREPARE_LUA = `
local token, max, leaseMs, ackIds, ackTokens, limit, windowMs, json, wantsDigest, wantsNotices = unpack(args)
if json or wantsNotices then
  ${STORE_SETTINGS_LUA}
  if json and not settings then storeSettings(json) end
  if wantsNotices and not onDead then storeOnDead('1') end
end
local acked = ackIds[1] and settle(ackIds, ackTokens) or 0
if paused then return reply({ token, -1, acked }) end

local leaseEnd, buried = firstScore(LEASES), nil
if leaseEnd <= now then
  ${RECOVERY_LUA}
  buried = select(2, recoverLeases(leaseMs))
  leaseEnd = firstScore(LEASES)
end

local countStarts
if limit then
  local windowUs = windowMs * 1000
  ${RATE_LIMIT_LUA}
  -- A digest is one start, whatever its size.
  max, countStarts = wantsDigest and allowedStarts(1) * max or allowedStarts(max), recordStarts
end
`;

const IN_DUE_ORDER_LUA = `${PREPARE_LUA}${DUE_ORDER_LUA}
-- One more than is wanted, which shows whether there is a backlog.
local found, ids, count, bytes = findDue(max + 1), {}, 0, 0
while count < max and found[2 * count + 1] and bytes <= ${MAX_CLAIM_BYTES} do
  count = count + 1
  ids[count] = found[2 * count - 1]
  if large then bytes = bytes + call('HSTRLEN', DATA, ids[count]) end
end

local histories, records
if count > 0 then
  -- Acks begin with a removal too.
  if not ackIds[1] then allowWhenFull() end
  histories = lease(ids, found, 2, token, now + leaseMs * 1000)
  removeFirstPending(count)
  leaseEnd = math.min(leaseEnd, now + leaseMs * 1000)
  records = call('HMGET', DATA, unpack(ids))
  records[count + 1] = joinTexts(found, 2 * count)
end

local nextAt = tonumber(found[2 * count + 2]) or firstPendingAt()
if limit then nextAt = math.max(nextAt, countStarts(count)) end
nextAt = math.min(nextAt, leaseEnd)
-- A nil would end the list before the dead.
if buried then histories = histories or {} end
if nextAt == math.huge then nextAt = -1 end
if TRACKED then return reply({ token, nextAt, acked, histories or {}, buried or {}, ${STORED_LUA} }, records) end
return reply({ token, nextAt, acked, histories, buried }, records)
`;

const BY_TURNS_LUA = `${PREPARE_LUA}${UPKEEP_LUA}
saveGroups()

local maxBytes = ${MAX_CLAIM_BYTES}
${CHOOSING_LUA}
if wantsDigest then chooseDigest() else chooseByTurns() end

local histories, records
if count > 0 then
  histories = lease(ids, dueTexts, 1, token, now + leaseMs * 1000)
  removeChosen()
  leaseEnd = math.min(leaseEnd, now + leaseMs * 1000)
  records = call('HMGET', DATA, unpack(ids))
  for i = 1, count do records[count + i] = rows[i] end
end
saveGroups()

local nextAt = firstTurn()
if limit then nextAt = math.max(nextAt, countStarts(wantsDigest and math.min(count, 1) or count)) end
nextAt = math.min(nextAt, leaseEnd, nextChoreAt())
if nextAt == math.huge then nextAt = -1 end
return reply({ token, nextAt, acked, histories or {}, buried or {}, ${STORED_LUA}, true }, records)
`;

type Values = [
  token: string,
  nextAtUs: number,
  acked: SettleCodes,
  histories?: [position: number, attempt: number, lostLeases: number, error: string][],
  buried?: BuriedValues,
  stored?: StoredValues,
  isByTurns?: true,
];

type Records = readonly (Buffer | null)[];

function firstRun(
  id: string,
  record: Records[0],
  dueAtUs: number,
  placement?: Placement,
): ClaimedMessage {
  const dueAtMs = Math.floor(dueAtUs / 1000);
  return {
    id,
    body: readRecord(record),
    dueAtMs,
    attempt: 1,
    lostLeases: 0,
    lastError: undefined,
    placement,
  };
}

function readInDueOrder(records: Records): ClaimedMessage[] {
  const found = splitTexts(records.at(-1));
  return records
    .slice(0, -1)
    .map((record, at) => firstRun(found[2 * at]!, record, Number(found[2 * at + 1])));
}

function readByTurns(records: Records): ClaimedMessage[] {
  return records.slice(records.length / 2).map((row, at) => {
    const { id, dueAtUs, placement } = readRow(row!);
    return firstRun(id, records[at]!, dueAtUs, placement);
  });
}

export const claim: Operation<ClaimRequest, Claim, Values> = {
  ...defineTopicScripts(SETTLE_LUA + LEASE_LUA + IN_DUE_ORDER_LUA, {
    grouped: SETTLE_LUA + LEASE_LUA + BY_TURNS_LUA,
    tracking: TRACKING_LUA,
    shortcut: CLAIM_NEXT_LUA,
  }),
  // Behind the acks that freed its slots.
  isUrgent: true,
  isForLease: true,
  // The leases of a claim whose reply was lost run out like those of a dead process.
  effect: 'repeatable',
  shortcut: {
    encode({ max, leaseMs, rateLimit, settings, onDead, acks }) {
      if (max !== 1 || acks?.length !== 1 || rateLimit || settings || onDead) return undefined;
      return [uniqueId(), String(leaseMs), acks[0]!.id, acks[0]!.token];
    },
    decode: ({ values: dueAtUs, records: [record, id, token], nowUs, sentAtMs }) => ({
      messages: [firstRun(id!.toString(), record ?? null, dueAtUs)],
      token: token!.toString(),
      leasedAtMs: sentAtMs,
      storeNowMs: Math.floor(nowUs / 1000),
      wakeAtMs: -Infinity,
      acked: ['applied'],
      buried: [],
      stored: undefined,
    }),
  },
  encode([request]) {
    const { max, leaseMs, rateLimit, settings, onDead = false, acks = [] } = request!;
    const [ids, tokens] = encodeOwned(acks);
    const args: unknown[] = [uniqueId(), max, leaseMs, ids, tokens];
    if (rateLimit || settings || onDead) {
      args.push(rateLimit?.max ?? false, rateLimit?.perMs ?? false);
      args.push(settings ? JSON.stringify(settings) : false, settings?.digest ?? false, onDead);
    }
    return { args };
  },
  decode({ values, records, nowUs, sentAtMs, clock, isResent }, [request]) {
    const [token, nextAtUs, codes, histories = [], buried = [], stored, isByTurns] = values;
    const acked = decodeSettled(codes, request!.acks ?? [], isResent);
    const messages = isByTurns ? readByTurns(records) : readInDueOrder(records);
    for (const [at, attempt, lostLeases, error] of histories) {
      messages[at] = { ...messages[at]!, attempt, lostLeases, lastError: error || undefined };
    }
    let wakeAtMs = nextAtUs < 0 ? Infinity : clock.toMonotonicMs(nextAtUs);
    if (nextAtUs >= 0 && nextAtUs <= nowUs) wakeAtMs = -Infinity;
    const storeNowMs = Math.floor(nowUs / 1000);
    return [
      {
        messages,
        token,
        leasedAtMs: sentAtMs,
        storeNowMs,
        wakeAtMs,
        acked,
        buried: decodeBuried(buried),
        stored: stored && decodeStored(stored),
      },
    ];
  },
};

const groupedClaim = { ...claim, needsFormat2: true };
const trackedClaim = { ...claim, needsTracking: true };
const groupedTrackedClaim = { ...groupedClaim, needsTracking: true };

/** The claim that can store this request's settings again, should the topic have lost them. */
export function claimFor({ settings, onDead }: ClaimRequest): typeof claim {
  const needsTracking = onDead || settings?.history || settings?.keepDead;
  if (usesGroups(settings)) return needsTracking ? groupedTrackedClaim : groupedClaim;
  return needsTracking ? trackedClaim : claim;
}
