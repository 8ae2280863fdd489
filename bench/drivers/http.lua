-- Loads a server over HTTP with wrk.
local host = require "spec.support.host"
local machine = require "bench.machine"

local VERIFIED_CASES = 32

local function wrk(port, connections, seconds, ...)
  local output = machine.run({
    "wrk", "-t1", "-c" .. connections, "-d" .. seconds, "--timeout", "30", "-s", "bench/wrk.lua",
    "http://127.0.0.1:" .. port, "--", ...,
  }, { timeout_seconds = seconds + 60 })
  assert(not output:find "wrong: ", output)
  local requests, duration_us, bytes, p99_us, cpu_seconds = output:match "figures: (%d+) (%d+) (%d+) (%d+) (%S+)"
  assert(tonumber(requests) > 0, "nothing was answered:\n" .. output)
  return {
    rate = tonumber(output:match "settled: (%S+)") or requests / duration_us * 1e6,
    p99_ms = p99_us / 1000, load_share = cpu_seconds / duration_us * 1e6, answer_bytes = bytes / requests,
  }
end

--- Checks the first cases' answers in full, and writes all requests to a file for wrk.
local function prepare_requests(client, cases, count)
  local records = {}
  for number = 1, count do
    local case = cases(number)
    if number <= VERIFIED_CASES then case.verify(client:rpc(case.method, case.params, case.options)) end
    local bytes = client:render(case.method, case.params, case.options)
    records[number] = #bytes .. "\n" .. bytes
  end
  return host.folder():write("requests", table.concat(records))
end

return function(workload, side, shared)
  local client, process, empty_log = machine.serve_http(workload, side, shared, workload.revision)
  local port = client.port
  local requests = prepare_requests(client, workload.cases(side.size or workload.size, shared), workload.count or 4096)
  local connections = workload.connections or 64
  local verified = wrk(port, connections, side.peer and 3 or 1, requests, "verify")

  return function(seconds)
    empty_log()
    local figures = wrk(port, connections, seconds + (workload.settle_seconds or 0), requests, workload.settle_seconds)
    -- A timed round reads no answers, so their size stands in: failures are much shorter or longer.
    local size_ratio = figures.answer_bytes / verified.answer_bytes
    assert(size_ratio > 0.8 and size_ratio < 1.25, "the timed answers differ in size from the verified ones")
    figures.peak_mb = machine.peak_mb(process.pid)
    return figures
  end
end
