-- The whole frontier, one operation a call. ARGV is the operation, the format
-- version, the caller's epoch, then the operation's own arguments. The reply is
-- a status, then the operation's own values.
--
-- Records are MessagePack. A task is known by the 16-byte digest of its key, and
-- travels as an item: its digest, key and data, packed together. If leases of
-- the task were lost, their number follows.
--
-- Format 2 only adds fields at the end of records. So a crawl of format 1 is read
-- as it is, and its first operation here gives it the new version.

local META = KEYS[1]     -- hash: version, epoch, settings, totals
local SEEN = KEYS[2]     -- hash: digest -> depth, followed by "." if finished with a memo
local MEMOS = KEYS[3]    -- hash: digest -> memo
local HOSTS = KEYS[4]    -- hash: ":" name -> host
local HOSTDATA = KEYS[5] -- hash: ":" name -> data
local QUEUES = KEYS[6]   -- hash: serial ":" position -> item, or host name
local LEASES = KEYS[7]   -- hash: ID -> item, host name or false, depth, host limit, released
local TIMERS = KEYS[8]   -- sorted set: host name and item, or name alone, by Unix microsecond
local EXPIRIES = KEYS[9] -- sorted set: ID, by lease clock
local RECEIPT = KEYS[10] -- string, expiring: the caller's last Lease
local CRAWL_KEYS = 9

local call, pack, unpacked = redis.call, cmsgpack.pack, cmsgpack.unpack
local operation, version, epoch = ARGV[1], ARGV[2], ARGV[3]

local position = 3
local function text()
  position = position + 1
  return ARGV[position]
end
local function number() return tonumber(text()) end

-- Creating and checking the crawl

-- Every key holds the member "" for ever. Redis deletes empty keys, and this way a missing key is always a lost one.
local function create()
  -- Totals: unfinished, serial, last ID, lease clock, last call, last ttl, turns, reopened.
  -- The queue of parked tasks follows them after the first operation.
  call('HSET', META, 'version', version, 'epoch', epoch, 'totals', pack(0, 2, 0, 0, 0, 0, {1, 0, 0}, {2, 0, 0}))
  for _, key in ipairs({SEEN, MEMOS, HOSTS, HOSTDATA, QUEUES, LEASES}) do call('HSET', key, '', '') end
  for _, key in ipairs({TIMERS, EXPIRIES}) do call('ZADD', key, '+inf', '') end
  return {'ok', epoch}
end

local present = call('EXISTS', unpack(KEYS, 1, CRAWL_KEYS))
local storedVersion, storedEpoch, settings, totals = unpack(call('HMGET', META, 'version', 'epoch', 'settings', 'totals'))
if storedVersion and storedVersion ~= version and storedVersion ~= '1' then return {'version', storedVersion} end

if operation == 'open' then
  if present == 0 then return create() end
  return {'ok', storedEpoch or ''} -- It opens even if keys are lost, so that it can be reset.
elseif operation == 'reset' then
  if storedEpoch == epoch then return {'ok', epoch} end -- The call is a repeat.
  call('UNLINK', unpack(KEYS, 1, CRAWL_KEYS))
  return create()
end
if present < CRAWL_KEYS then return {'vanished'} end
if storedEpoch ~= epoch then return {'replaced'} end

local time = call('TIME')
local now = time[1] * 1e6 + time[2]
local unfinished, serial, lastID, leaseClock, lastCall, lastTTL, turns, reopened, parked = unpacked(totals)

-- Leases expire by a clock of their own. When no process calls for a long time, that
-- clock moves by less than half a ttl. So after an outage there is time to renew them.
leaseClock = leaseClock + math.max(0, math.min(now - lastCall, math.max(0.4 * lastTTL, 250000)))

-- Queues, each {serial, head, tail}

local function newQueue()
  serial = serial + 1
  return {serial, 0, 0}
end

parked = parked or newQueue()

local function isEmpty(q) return not q or q[2] == q[3] end

local function enqueue(q, value)
  call('HSET', QUEUES, string.format('%x:%x', q[1], q[3]), value)
  q[3] = q[3] + 1
end

local function dequeue(q)
  local field = string.format('%x:%x', q[1], q[2])
  local value = call('HGET', QUEUES, field)
  call('HDEL', QUEUES, field)
  q[2] = q[2] + 1
  return value
end

-- Hosts
--
-- Invariant: a host that has a task and a free slot has one turn, which is in
-- the queue of turns or in a timer. If the host has lost its free slot or got a
-- longer pause since then, take drops or delays its turn.

local hosts = {} -- These hosts were used in this call, and save writes them back.

local function host(name)
  local h = hosts[name]
  if h then return h end
  h = {name = name}
  hosts[name] = h
  local record = call('HGET', HOSTS, ':' .. name)
  if record then
    h.returned, h.backlog, h.leased, h.limit, h.clock, h.hasTurn, h.dataSum, h.urgent = unpacked(record)
  else
    h.returned, h.backlog, h.leased, h.clock, h.hasTurn, h.dataSum = newQueue(), newQueue(), 0, 0, false, ''
    h.limit = name == '' and 0 or 1
  end
  return h
end

local function save()
  for name, h in pairs(hosts) do
    call('HSET', HOSTS, ':' .. name, pack(h.returned, h.backlog, h.leased, h.limit, h.clock, h.hasTurn, h.dataSum, h.urgent or false))
  end
  call('HSET', META, 'totals', pack(unfinished, serial, lastID, leaseClock, now, lastTTL, turns, reopened, parked))
end

local function wantsTurn(h)
  return not (isEmpty(h.returned) and isEmpty(h.urgent) and isEmpty(h.backlog)) and (h.name == '' or h.leased < h.limit)
end

local function offerTurn(h)
  if h.hasTurn or not wantsTurn(h) then return end
  h.hasTurn = true
  if h.clock > now then call('ZADD', TIMERS, h.clock, pack(h.name)) else enqueue(turns, h.name) end
end

-- which names one of the host's queues. They are served in the order 'returned', 'urgent', 'backlog'.
local function add(name, which, item)
  local h = host(name)
  h[which] = h[which] or newQueue()
  enqueue(h[which], item)
  offerTurn(h)
end

-- Returns the next item of a ready host, holding one of its slots.
local function take()
  while not isEmpty(turns) do
    local h = host(dequeue(turns))
    h.hasTurn = false
    local item
    if wantsTurn(h) and h.clock <= now then
      item = dequeue(not isEmpty(h.returned) and h.returned or not isEmpty(h.urgent) and h.urgent or h.backlog)
      h.leased = h.leased + 1
    end
    offerTurn(h)
    if item then return item, h end
  end
end

local function release(name, r)
  local h = host(name)
  h.leased = h.leased - 1
  if name == '' then return end
  if r.hostDelay > 0 then h.clock = math.max(h.clock, now + r.hostDelay) end
  if r.hostLimit > 0 then h.limit = r.hostLimit end
  if r.hostData ~= '' then
    call('HSET', HOSTDATA, ':' .. name, r.hostData)
    h.dataSum = redis.sha1hex(r.hostData)
  end
  offerTurn(h)
end

-- Tasks

local function depthOf(record) return tonumber(record) end -- Lua reads "3." as 3.

-- Pushes the n tasks whose digests start at ARGV[first], and are followed by the rest of each.
local function push(first, n)
  local CHUNK = 1000 -- unpack cannot return many more values.
  local written = {} -- This call wrote these records, perhaps after their chunk was read.
  for chunk = first, first + n - 1, CHUNK do
    local records = call('HMGET', SEEN, unpack(ARGV, chunk, math.min(chunk + CHUNK, first + n) - 1))
    for i, record in ipairs(records) do
      local digest, rest = ARGV[chunk + i - 1], ARGV[chunk + i - 1 + n]
      local depth = struct.unpack('>I4', rest)
      record = written[digest] or record
      if not record or depth < depthOf(record) then
        local _, name, key, data, urgent = struct.unpack('>I4I4c0I4c0I4c0B', rest)
        written[digest] = string.format('%d', depth)
        call('HSET', SEEN, digest, written[digest])
        if not record then
          unfinished = unfinished + 1
          add(name, urgent == 1 and 'urgent' or 'backlog', pack(digest, key, data))
        elseif record:sub(-1) == '.' then
          unfinished = unfinished + 1
          enqueue(reopened, pack(digest, key, ''))
        end
      end
    end
  end
end

-- Steps over a list of tasks, and returns the arguments for push.
local function tasks()
  local n = number()
  position = position + 2 * n
  return position - 2 * n + 1, n
end

local function finish(item, leasedDepth, memo, wasReopened)
  if memo ~= '' or wasReopened then
    local digest, key = unpacked(item)
    if memo ~= '' then call('HSET', MEMOS, digest, memo) end
    local depth = call('HGET', SEEN, digest)
    if depthOf(depth) < leasedDepth then -- A shorter path arrived while the task was leased.
      return enqueue(reopened, pack(digest, key, ''))
    end
    call('HSET', SEEN, digest, depth .. '.')
  end
  unfinished = unfinished - 1
end

local function requeue(item, name, r)
  if r.data ~= '' or r.lost then
    local digest, key, data, lost = unpacked(item)
    item = pack(digest, key, r.data ~= '' and r.data or data, (lost or 0) + (r.lost and 1 or 0))
  end
  if r.host ~= '' then
    add(r.host, 'backlog', item)
  elseif r.after > 0 then
    call('ZADD', TIMERS, now + r.after, pack(name, item))
  else
    add(name, 'returned', item)
  end
end

local function park(item, name, r)
  local digest, key, data = unpacked(item)
  enqueue(parked, pack(name, pack(digest, key, r.data ~= '' and r.data or data)))
  unfinished = unfinished - 1
end

-- Leases

local function settle(id, r)
  local record = call('HGET', LEASES, id)
  if not record then return end
  local item, name, depth, _, released = unpacked(record)
  call('HDEL', LEASES, id)
  call('ZREM', EXPIRIES, id)
  push(r.firstChild, r.children)
  if name and not released then release(name, r) end
  if name and r.park and not r.retry then
    park(item, name, r)
  elseif not r.retry then
    finish(item, depth, r.memo, not name)
  elseif name then
    requeue(item, name, r)
  else
    enqueue(reopened, item)
  end
end

local function reclaim()
  local giveBack = {retry = true, lost = true, after = 0, host = '', data = '', hostDelay = 0, hostLimit = 0, hostData = '', firstChild = 0, children = 0}
  for _, id in ipairs(call('ZRANGEBYSCORE', EXPIRIES, '-inf', leaseClock)) do settle(id, giveBack) end
end

local function fireTimers()
  local due = call('ZRANGEBYSCORE', TIMERS, '-inf', now)
  if #due > 0 then call('ZREMRANGEBYSCORE', TIMERS, '-inf', now) end
  for _, timer in ipairs(due) do
    local name, item = unpacked(timer)
    if item then add(name, 'returned', item) else enqueue(turns, name) end
  end
end

-- Leases the next task, and returns the lease's ID and record.
local function grant()
  local item, h
  if isEmpty(reopened) then item, h = take() else item = dequeue(reopened) end
  if not item then return end
  -- IDs follow the time, so that a Redis that has lost its latest writes repeats none.
  lastID = math.max(lastID + 1, now)
  local id = string.format('%.0f', lastID)
  local depth = depthOf(call('HGET', SEEN, (unpacked(item))))
  local record = pack(item, h and h.name or false, depth, h and h.limit or 0)
  call('HSET', LEASES, id, record)
  return id, record
end

-- Appends a lease to the reply. Host data that the caller holds is sent as its sum alone.
local function describe(reply, id, record, held)
  local item, name, depth, limit = unpacked(record)
  local digest, key, data, lost = unpacked(item)
  local sum = name and host(name).dataSum or ''
  local hostData = sum ~= '' and not held[sum] and call('HGET', HOSTDATA, ':' .. name)
  held[sum] = true
  local memo = not name and call('HGET', MEMOS, digest)
  for _, value in ipairs({tonumber(id), key, name or '', depth, data, memo or '', limit, lost or 0, sum, hostData or ''}) do
    reply[#reply + 1] = value
  end
end

-- Returns the time until the first member of a sorted set is due, or most if that is less.
local function waitFor(key, clock, most)
  local first = call('ZRANGEBYSCORE', key, '-inf', clock + most, 'WITHSCORES', 'LIMIT', 0, 1)
  return first[2] and math.max(1, first[2] - clock) or most
end

-- Operations

local operations = {}

function operations.push()
  local agreed = settings
  for _ = 1, number() do
    local given = text()
    if agreed and agreed ~= given then return {'settings', agreed, given} end
    agreed = given
  end
  if agreed ~= settings then call('HSET', META, 'settings', agreed) end
  push(tasks())
  return {'ok'}
end

function operations.lease()
  local token, n, ttl, maxWait, held = text(), number(), number(), number(), {}
  for _ = 1, number() do held[text()] = true end
  lastTTL = ttl
  local reply, ids = {'ok', 0, 0, parked[3] - parked[2]}, {}
  local function handOut(id, record)
    call('ZADD', EXPIRIES, leaseClock + ttl, id)
    describe(reply, id, record, held)
    ids[#ids + 1] = id
  end

  -- A call that is repeated because its reply was lost gets the same leases.
  local receipt = call('GET', RECEIPT)
  if receipt then
    local lastToken, lastIDs = unpacked(receipt)
    for _, id in ipairs(lastToken == token and lastIDs or {}) do
      local record = call('HGET', LEASES, id)
      if record then handOut(id, record) end
    end
  end

  reclaim()
  fireTimers()
  while #ids < n do
    local id, record = grant()
    if not id then
      reply[3] = waitFor(EXPIRIES, leaseClock, waitFor(TIMERS, now, maxWait))
      break
    end
    handOut(id, record)
  end
  if #ids > 0 then call('SET', RECEIPT, pack(token, ids), 'EX', 600) end
  reply[2] = unfinished
  return reply
end

function operations.renew()
  lastTTL = number()
  for _ = 1, number() do call('ZADD', EXPIRIES, 'XX', leaseClock + lastTTL, text()) end
  return {'ok'}
end

function operations.settle()
  for _ = 1, number() do
    local id, r = text(), {}
    r.retry, r.park, r.after, r.host, r.data, r.memo = text() == '1', text() == '1', number(), text(), text(), text()
    r.hostDelay, r.hostLimit, r.hostData = number(), number(), text()
    r.firstChild, r.children = tasks()
    settle(id, r)
  end
  return {'ok'}
end

function operations.release()
  for _ = 1, number() do
    local id, r = text(), {}
    r.hostDelay, r.hostLimit, r.hostData = number(), number(), text()
    local record = call('HGET', LEASES, id)
    if record then
      local item, name, depth, limit, released = unpacked(record)
      if name and not released then
        release(name, r)
        call('HSET', LEASES, id, pack(item, name, depth, limit, true))
      end
    end
  end
  return {'ok'}
end

-- Revives some of the parked tasks before the position stop, and replies with the queue's head and tail.
function operations.revive()
  local stop, most = number(), number()
  for _ = 1, math.min(most, math.min(stop, parked[3]) - parked[2]) do
    local name, item = unpacked(dequeue(parked))
    add(name, 'backlog', item)
    unfinished = unfinished + 1
  end
  return {'ok', parked[2], parked[3]}
end

-- A Redis that is out of memory refuses a script's first write or none. Make
-- that write now, so that it refuses every operation alike, and before any change.
call('HSET', META, 'version', version)
local reply = operations[operation]()
save()
return reply
