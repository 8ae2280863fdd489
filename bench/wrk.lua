-- wrk's script (LuaJIT): sends prepared requests in turn. Arguments: the file of requests, then "verify" to have
-- every answer read, which costs too much for a timed round, or the seconds to leave out of the rate.
local ffi = require "ffi"
ffi.cdef "int clock_gettime(int clock, long time[2]);"

local requests, index, threads = {}, 0, {}
local started = os.clock()

local function verify(status, _, body)
  local is_right = status == 200 and body:find('"result"', 1, true) and not body:find('"isError":true', 1, true)
  if not is_right then wrong = status .. " " .. body:sub(1, 500):gsub("\n", " ") end
end

local time = ffi.new "long[2]"
local function now()
  local CLOCK_MONOTONIC = 1
  ffi.C.clock_gettime(CLOCK_MONOTONIC, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

-- Once every connection is under way, each request stands for the answer before it.
local function count_after(seconds, next_request)
  local start
  settled_requests = 0
  return function()
    start = start or now() + seconds
    settled_seconds = now() - start
    if settled_seconds > 0 then settled_requests = settled_requests + 1 end
    return next_request()
  end
end

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  local file = assert(io.open(arguments[1], "rb"))
  for length in file:lines() do
    table.insert(requests, file:read(tonumber(length)))
  end
  file:close()
  if arguments[2] == "verify" then response = verify end
  if tonumber(arguments[2]) then request = count_after(tonumber(arguments[2]), request) end
end

function request()
  index = index % #requests + 1
  return requests[index]
end

function done(summary, latency)
  local errors = summary.errors
  print(("figures: %d %d %d %d %f"):format(
    summary.requests, summary.duration, summary.bytes, latency:percentile(99), os.clock() - started))
  if threads[1]:get "settled_requests" then
    print(("settled: %f"):format(threads[1]:get "settled_requests" / threads[1]:get "settled_seconds"))
  end
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local answer = threads[1]:get "wrong"
  if failures > 0 or answer then print(("wrong: %d failed requests; %s"):format(failures, answer or "")) end
end
