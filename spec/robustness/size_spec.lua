-- Each bound is far above what work in proportion to the size needs, and far below what its square would.
local host = require "spec.support.host"
local json = require "mcphost.json"
local leftovers = require "spec.support.leftovers"
local script = require "spec.support.script"

local CPU_SECONDS = host.sanitizer and 60 or 3
local MB = 1 << 20

local BODY = [[
  local function count(_, input)
    local total = 0
    for _ in pairs(input.value) do total = total + 1 end
    return total
  end
  server:tool("length", { input = { value = s.string() } }, function(_, input) return #input.value end)
  server:tool("keys", { input = { value = s.record(s.integer()) } }, count)
  server:tool("unique", { input = { value = s.array(s.any(), { unique = true }) } }, count)
  server:tool("steps", { input = { count = s.integer() } }, function(ctx, input)
    for step = 1, input.count do ctx:once("step " .. step, function() return step end) end
    return ctx:confirm("sure", "Sure?")
  end)
  server:tool("questions", { input = { count = s.integer() } }, function(ctx, input)
    local questions = {}
    for index = 1, input.count do questions["question " .. index] = { roots = true } end
    return count(nil, { value = ctx:ask(questions) })
  end)
  server:resource("notes://:id", {}, print)
  server:tool("update", { input = { count = s.integer(), times = s.integer { default = 1 } } }, function(_, input)
    for _ = 1, input.times do
      for index = 1, input.count do server:updated("notes://" .. index) end
    end
  end)
  for index = 1, tonumber(os.getenv "TOOLS" or 0) do
    server:tool("tool_" .. index, { input = { value = s.string() } }, function() return index end)
  end]]

local function list(count, item)
  local items = {}
  for index = 1, count do
    items[index] = item(index)
  end
  return items
end

local function start(env)
  return script.serve(BODY, "limits = { cpu_ms = 60000 }", {
    env = env, capabilities = { elicitation = {}, roots = {} }, args = { "--log-level", "warning" },
  })
end

--- Runs `work` on a new server, which may compute for CPU_SECONDS in all and grow by `megabytes`.
local function within(megabytes, work, env)
  local server = start(env)
  local before = leftovers.status(server.pid, "VmHWM")
  work(server)
  local seconds, grown = leftovers.cpu_seconds(server.pid), (leftovers.status(server.pid, "VmHWM") - before) / 1024
  assert.is_true(seconds < CPU_SECONDS, seconds .. " s")
  assert.is_true(host.sanitizer ~= nil or grown < megabytes, grown .. " MB")
  assert.equal("4", server:call("length", { value = "next" }).text)
end

describe("input past a limit is refused cheaply:", function()
  it("a body that is too large, declared or sent", function()
    within(4, function(server)
      local connection = server:connect()
      connection:send "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999999\r\n\r\n"
      assert.equal(413, connection:response().status)
      assert.equal(413, server:post((" "):rep(17 * MB)).status)
    end)
  end)

  it("a line that is too long for the pipe", function()
    local pipe = host.stdio(script.around("", "limits = { body_bytes = 100000 }"))
    pipe:rpc "tools/list"
    local before = leftovers.status(pipe.pid, "VmHWM")
    pipe:send(("x"):rep(64 * MB) .. "\n")
    assert.matches("limits.body_bytes", pipe:next().error.message, 1, true)
    assert.is_table(pipe:rpc("tools/list").result)
    assert.is_true(host.sanitizer ~= nil or leftovers.status(pipe.pid, "VmHWM") - before < 4096)
  end)

  for _, opening in ipairs { "[", '{"":' } do
    it("millions of " .. opening, function()
      within(24, function(server)
        local reply = server:post(opening:rep(15 * MB // #opening))
        assert.equal(-32700, reply.error.code)
        assert.matches("256", reply.error.message)
      end)
    end)
  end
end)

describe("work stays in proportion to", function()
  it("a body", function()
    within(80, function(server)
      assert.equal(tostring(7 * MB), server:call("length", { value = ("\n"):rep(7 * MB) }).text)
    end)
  end)

  it("the keys of an object", function()
    local members = table.concat(list(200000, function(index) return ('"key %d":1'):format(index) end), ",")
    within(120, function(server)
      assert.equal("200000", server:call("keys", { value = json.raw("{" .. members .. "}") }).text)
    end)
  end)

  it("the items of an array with `unique`", function()
    local items = list(200000, function(index) return index % 2 == 0 and { id = index } or "item " .. index end)
    within(120, function(server) assert.equal("200000", server:call("unique", { value = items }).text) end)
  end)

  it("the number of tools", function()
    -- ThreadSanitizer misses the longjmp that each declaration makes, so its own work grows with their square.
    local count = host.sanitizer == "thread" and "2000" or "10000"
    within(20, function(server)
      assert.equal(count, server:call("tool_" .. count, { value = "" }).text)
      assert.equal(6, #server:rpc("tools/list", { cursor = count }).result.tools)
    end, { TOOLS = count })
  end)

  it("the number of subscribers", function()
    within(40, function(server)
      local streams = list(host.sanitizer and 100 or 300, function()
        local filter = { resourceSubscriptions = { "notes://1" } }
        local stream = server:begin("subscriptions/listen", { notifications = filter })
        return stream:next() and stream
      end)
      server:call("update", { count = 1000 })
      for _, stream in ipairs(streams) do
        assert.equal("notes://1", stream:next().params.uri)
      end
    end)
  end)

  it("the URIs of a subscription", function()
    local uris = list(4096, function(index) return "notes://" .. -index end)
    uris[#uris] = "notes://4096"
    within(20, function(server)
      local stream = server:begin("subscriptions/listen", { notifications = { resourceSubscriptions = uris } })
      stream:next()
      server:call("update", { count = 4096, times = 50 })
      assert.equal("notes://4096", stream:next().params.uri)
    end)
  end)

  it("the notes in request state", function()
    within(120, function(server)
      local state = server:call("steps", { count = 50000 }).result.requestState
      local params = { requestState = state, inputResponses = { sure = { action = "decline" } } }
      assert.equal("false", server:call("steps", { count = 50000 }, { params = params }).text)
    end)
  end)

  it("the answers of a request", function()
    local answers = {}
    for index = 1, 50000 do
      answers["question " .. index] = { roots = {} }
    end
    within(160, function(server)
      assert.equal("50000", server:call("questions", { count = 50000 }, { params = { inputResponses = answers } }).text)
    end)
  end)
end)
