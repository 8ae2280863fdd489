-- in_process.lua STEP SECONDS: repeats one step against bench/server.lua, and prints its rate.
local cases = require "bench.cases"
local json = require "mcphost.json"
local uv = require "luv"

local server = dofile "bench/server.lua"
local steps = {}

local function each_small_case(call)
  local list, next_case = {}, cases.small()
  for number = 1, 1024 do
    list[number] = next_case(number)
  end
  return function(number)
    local case = list[number % #list + 1]
    assert(call(case.params.name, case.params.arguments) == case.text)
  end
end

function steps.call()
  return each_small_case(function(name, arguments) return server:call(name, arguments).value end)
end

function steps.kit()
  local client = require("mcphost.testing").client(server)
  return each_small_case(function(name, arguments) return client:call(name, arguments).text end)
end

--- These two repeat the request on stdin.
function steps.call_given()
  local params = json.decode(io.read "a").params
  return function() assert(server:call(params.name, params.arguments).ok) end
end

function steps.kit_given()
  local case, client = json.decode(io.read "a"), require("mcphost.testing").client(server)
  return function() assert(not client:request(case.method, case.params).is_error) end
end

--- A whole request for a table that is already built: all that the host adds to a handler's own loop.
function steps.host_share()
  local request = {
    method = "POST", path = "/mcp",
    headers = {
      ["Host"] = "127.0.0.1", ["Content-Type"] = "application/json", ["MCP-Protocol-Version"] = "2026-07-28",
      ["Mcp-Method"] = "tools/call", ["Mcp-Name"] = "stock",
    },
    body = json.encode { jsonrpc = "2.0", id = 1, method = "tools/call", params = { name = "stock", _meta = {
      ["io.modelcontextprotocol/protocolVersion"] = "2026-07-28",
      ["io.modelcontextprotocol/clientCapabilities"] = json.object {},
    } } },
  }
  local body = server:handle(request).body
  require("luassert").same(cases.stock(1, 1000), json.decode(json.decode(body).result.content[1].text))
  return function() assert(#server:handle(request).body == #body) end
end

function steps.cjson()
  local encode, rows = require("cjson").encode, cases.stock(1, 1000)
  return function() encode(rows) end
end

local step = steps[arg[1]]()
step(0)
local count, started = 0, uv.hrtime()
repeat
  for _ = 1, 32 do
    count = count + 1
    step(count)
  end
until uv.hrtime() - started > arg[2] * 1e9
local rate = count / (uv.hrtime() - started) * 1e9
print(json.encode { rate = rate, ms = 1000 / rate })
