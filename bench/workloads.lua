-- What is measured, and the targets.
--
-- A workload has a `server` (in server.lua and peer/servers.js), `cases` and two `sides`, by default mcphost and the
-- peer, or just one. `count` is the number of different requests, `stretch` lengthens its rounds, and
-- `settle_seconds` of load come before each is timed. Each of its `figures` is a row: a metric, with `times` (at least
-- so many times better than the other side), `cost` (at most so many times as costly) or `under` (an absolute bound).
local cases = require "bench.cases"
local services = require "bench.services"

local function sizes(larger, smaller, label)
  return { { size = larger }, { size = smaller, label = label } }
end

local function rate(times)
  return { { "rate", times = times } }
end

local workloads = {
  { name = "small", label = "Small validated call", cases = cases.small, stretch = 3,
    figures = { { "rate", times = 6 }, { "p99_ms", times = 3 }, { "peak_mb", times = 4, under = 20 } } },
  -- One session has many calls in flight, so an id must not come round again soon.
  { name = "older", label = "Small call in revision 2025-11-25", server = "small", cases = cases.small,
    revision = "2025-11-25", count = 16384, figures = rate(5) },
  { name = "jwt", label = "Small call with a JWT", prepare = services.upstream, cases = cases.with_token,
    figures = rate(5) },
  { name = "middleware", label = "Small call through three middleware layers", cases = cases.small, figures = rate(2) },
  { name = "resource", label = "Resource read", size = 1, cases = cases.resource, figures = rate(5) },
  { name = "prompt", label = "Prompt", cases = cases.prompt, figures = rate(5) },
  { name = "list", label = "List of 100 tools", server = "tools", size = 100, cases = cases.list, count = 4,
    figures = rate(30) },
  { name = "list_available", label = "List of 100 tools, each with `available`", size = 100, cases = cases.list,
    count = 4, headers = { ["X-Plan"] = "team" }, figures = rate(5) },
  { name = "objects", label = "1,000 objects in (70 KB)", size = 1000, cases = cases.objects, count = 16,
    figures = rate(1.5) },
  { name = "text_in", label = "1 MB of text in", size = 1000000, cases = cases.text_in, count = 4, connections = 8,
    figures = rate(2) },
  { name = "text_out", label = "1 MB of text out", prepare = services.document, cases = cases.text_out, count = 2,
    connections = 8, figures = rate(2) },
  { name = "image", label = "5 MB image out", prepare = services.photo, cases = cases.image, count = 2,
    connections = 4, stretch = 2, figures = rate(2) },
  { name = "row", label = "One SQLite row", prepare = services.database, cases = cases.row, figures = rate(3) },
  { name = "rows", label = "1,000 SQLite rows through `db:json`", size = 1000, prepare = services.database,
    cases = cases.rows, count = 16, figures = rate(1.5) },
  { name = "built_rows", label = "1,000 rows built by a loop", size = 1000, cases = cases.built_rows, count = 16,
    figures = rate() },
  { name = "upstream", label = "Call to a local HTTP upstream", prepare = services.upstream, cases = cases.upstream,
    figures = rate(2) },
  { name = "redis", label = "Call that counts in Redis", prepare = services.redis, cases = cases.counter,
    figures = rate() },
  { name = "waiting", label = "2,000 callers that each wait 100 ms", cases = cases.wait, count = 4, connections = 2000,
    args = { "--max-connections", "4096" }, settle_seconds = 1, stretch = 3, figures = rate(1.6) },
  { name = "waiting_more", label = "4,000 callers that each wait 100 ms", server = "waiting", cases = cases.wait,
    count = 4, connections = 4000, args = { "--max-connections", "8192" }, settle_seconds = 2, stretch = 3,
    figures = rate() },
  { name = "stdio", label = "Pipelined calls over stdio", driver = "stdio", server = "small", cases = cases.small,
    figures = rate(5) },
  { name = "start", label = "Cold start on stdio", driver = "start", server = "small", cases = cases.small,
    figures = { { "ms", times = 10 }, { "peak_mb", times = 6, under = 8 } } },

  { name = "many_tools", label = "Call among 10,000 tools", server = "tools", sides = sizes(10000, 10, "10"),
    cases = cases.any_tool, figures = { { "rate", cost = 1.2 } } },
  { name = "many_patterns", label = "Read among 10,000 patterns", server = "resource",
    sides = sizes(10000, 10, "10"), cases = cases.resource, figures = { { "rate", cost = 1.2 } } },
  { name = "more_objects", label = "10,000 objects in", server = "objects", sides = sizes(10000, 1000, "1,000"),
    cases = cases.objects, count = 4, connections = 4, figures = { { "rate", cost = 12 } } },
  { name = "more_keys", label = "10,000 keys and `unique` items in", server = "index",
    sides = sizes(10000, 1000, "1,000"), cases = cases.index, count = 4, connections = 4,
    figures = { { "rate", cost = 12 } } },
  { name = "states", label = "CPU-bound tool on two cores, `states = 2`", sides = sizes(2, 1, "1 state"),
    cases = cases.checksum, count = 16, connections = 8, on_both_cores = true, figures = rate(1.8) },
  { name = "host_share", label = "The host's share of 1,000 built rows", driver = "in_process", size = 1000,
    sides = { { step = "host_share" }, { step = "cjson", label = "lua-cjson" } }, figures = { { "ms", cost = 0.5 } } },

  { name = "in_process", label = "`server:call` in process", driver = "in_process", server = "small",
    sides = { { step = "call" } }, figures = rate() },
  { name = "kit", label = "Call through the testing kit", driver = "in_process", server = "small",
    sides = { { step = "kit" } }, figures = rate() },
  { name = "command", label = "`mcphost call`, from start to result", driver = "start", server = "small",
    from_command_line = true, sides = { {} }, cases = cases.small, figures = { { "ms" } } },
  { name = "reload", label = "Save to new answer, 10 tools", driver = "reload", server = "tools", size = 10,
    args = { "--watch" }, sides = { {} }, figures = { { "ms", under = 100 } } },
  { name = "reload_many", label = "Save to new answer, 1,000 tools", driver = "reload", server = "tools", size = 1000,
    args = { "--watch" }, sides = { {} }, figures = { { "ms", under = 100 } } },
}

for _, workload in ipairs(workloads) do
  workload.driver = workload.driver or "http"
  workload.server = workload.server or workload.name
  workload.sides = workload.sides or { {}, { peer = true, label = "SDK" } }
end

return workloads
