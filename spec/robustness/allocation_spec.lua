local host = require "spec.support.host"
local leftovers = require "spec.support.leftovers"
local support = require "spec.robustness.support"

-- Lua collects and tries once more, so it takes two failures in a row to reach a script.
local RUNS = { 1, 2, math.maxinteger // 2 }
-- Threads and libraries keep a few. In the sanitized build LeakSanitizer finds a single lost one.
local CACHED_BLOCKS = 24

local function call(name, arguments, options)
  return function(server) return server:call(name, arguments, options) end
end

local CASES = {
  ["a validated call behind middleware"] = call("order", support.ORDER),
  ["a call with a large value"] = call("echo", { value = { text = ("long "):rep(2000), list = { {}, 1.5 } } }),
  ["a call that reports progress"] = call("report", {}, { progress = "p", log_level = "info" }),
  ["a read"] = function(server) return server:read("notes://" .. ("long%20"):rep(400)) end,
  ["a prompt"] = function(server) return server:prompt("greet", { name = "Ann" }) end,
  ["a list of tools"] = function(server) return server:rpc "tools/list" end,
  ["a list of resources"] = function(server) return server:rpc "resources/list" end,
  ["a question and its answer"] = function(server)
    local asked = server:call "ask"
    if not (asked.result and asked.result.requestState) then return asked end
    local params = { requestState = asked.result.requestState, inputResponses = support.ANSWERS }
    return server:call("ask", {}, { params = params })
  end,
  ["mcphost.store"] = call "store",
  ["mcphost.sql"] = call "sql",
  ["mcphost.http"] = call "http",
  ["mcphost.process"] = call "process",
  ["mcphost.fs"] = call "fs",
}

describe("when each allocation fails in turn,", function()
  if host.sanitizer == "thread" then return pending "ThreadSanitizer must be the first to define malloc" end
  local server, allocator

  setup(function()
    allocator = support.allocator()
    server = support.start({ "--max-connections", "2" }, allocator.env)
    -- Both workers start now, since one that finds no memory waits for some.
    for _, connection in ipairs { server:connect(), server:connect() } do
      connection:send(server:render "tools/list")
      connection:response()
      connection:close()
    end
  end)

  --- A failure must say that it is one, and must not blame the caller.
  local function check(reply, expected, where)
    local failed = reply.status >= 500 or (reply.error or {}).code == -32603
      or reply.is_error and reply.text:find "^The tool %a+ failed" or reply.is_error and reply.text:find "memory"
    if not failed then assert.same(expected, reply.result, where .. ": " .. (reply.raw or reply.body)) end
    return failed
  end

  local function sweep(case, expected, run)
    local failures = 0
    for first = 1, math.huge do
      local where = ("%d allocations from number %d"):format(run, first)
      allocator.fail(first, first + run - 1)
      local reply = case(server)
      local seen = allocator.counts()
      allocator.fail(0, 0)
      if check(reply, expected, where) then failures = failures + 1 end
      assert.same(expected, case(server).result, "after " .. where)
      if seen < first then return failures end
    end
  end

  local function holdings()
    server:call "collect"
    -- Sockets come and go with the spec's own connections, and libcurl's.
    return { blocks = select(2, allocator.counts()), descriptors = leftovers.descriptors(server.pid, "^[/p]") }
  end

  for name, case in pairs(CASES) do
    it(name .. " gives the right result or a failure, leaves nothing behind, and works the next time", function()
      local expected = assert(case(server).result)
      assert.is_falsy(expected.isError)
      local before, failures = holdings(), 0
      for _, run in ipairs(RUNS) do
        failures = failures + sweep(case, expected, run)
      end
      assert.is_true(failures > 0)
      server:wait_until(function()
        local after = holdings()
        return after.blocks <= before.blocks + CACHED_BLOCKS and after.descriptors <= before.descriptors
      end, "its memory and descriptors to be given back")
      assert.equal(0, leftovers.children(server.pid))
    end)
  end
end)

describe("when memory runs out as a worker starts,", function()
  if host.sanitizer then return pending "a sanitizer aborts if it cannot allocate for a new thread" end

  local function connect_while_failing(first, last)
    local allocator = support.allocator()
    local server = support.start({ "--max-connections", "2" }, allocator.env)
    allocator.fail(first, last)
    local connection = server:connect()
    server:wait_until(function() return allocator.counts() > 2 end, "allocations to fail")
    allocator.fail(0, 0)
    connection:send(server:render "tools/list")
    assert.equal(200, connection:response().status)
    connection:close()
    assert.is_table(server:rpc("tools/list").result)
    return server
  end

  it("it waits, and serves once there is some", function()
    assert.not_matches("one connection fewer", connect_while_failing(1, math.maxinteger):log())
  end)

  it("and is lost even so, another serves its connection and the log says so", function()
    connect_while_failing(2, 2):wait_for_log "one connection fewer"
  end)
end)
