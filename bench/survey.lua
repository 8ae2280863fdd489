-- Times one request of each workload through every interface, to show where one of them is out of line.
local host = require "spec.support.host"
local json = require "mcphost.json"
local machine = require "bench.machine"
local report = require "bench.report"
local scope = require "spec.support.scope"
local uv = require "luv"
local workloads = require "bench.workloads"

local SECONDS, OLDER = 0.3, "2025-11-25"
local NAMES = {
  "small", "middleware", "resource", "prompt", "list", "objects", "more_keys", "text_in", "text_out", "image", "row",
  "rows", "built_rows", "upstream", "redis",
}

local function cpu_ns(pid)
  local total = 0
  for thread in uv.fs_scandir_next, assert(uv.fs_scandir(("/proc/%d/task"):format(pid))) do
    local file <close> = io.open(("/proc/%d/task/%s/schedstat"):format(pid, thread))
    total = total + (file and file:read "n" or 0)
  end
  return total
end

local function cpu_us_of(process, step)
  step()
  local count, before, started = 0, cpu_ns(process.pid), host.now()
  repeat
    step()
    count = count + 1
  until host.now() - started > SECONDS
  return (cpu_ns(process.pid) - before) / count / 1000
end

local function over_http(revision)
  return function(workload, shared, case)
    local client, process = machine.serve_http(workload, workload.sides[1], shared, revision)
    case.verify(client:rpc(case.method, case.params))
    local connection, request = client:connect(), client:render(case.method, case.params)
    return cpu_us_of(process, function()
      connection:send(request)
      assert(connection:response().status == 200)
    end)
  end
end

local function over_stdio(revision)
  return function(workload, shared, case)
    local client, process = machine.serve_stdio(workload, workload.sides[1], shared, revision)
    case.verify(client:rpc(case.method, case.params))
    local line = json.encode(client:message(case.method, case.params)) .. "\n"
    local is_answered
    function process.on_chunk(chunk) is_answered = chunk:sub(-1) == "\n" end
    return cpu_us_of(process, function()
      is_answered = false
      process:send(line)
      process:wait_until(function() return is_answered end, "the answer")
    end)
  end
end

local function in_process(step)
  return function(workload, shared, case)
    if step == "call" and case.method ~= "tools/call" then return nil end
    local _, env = machine.server_command(workload, workload.sides[1], shared)
    env.LUA_PATH, env.LUA_CPATH = nil, nil
    local stdin = json.encode { method = case.method, params = json.object(case.params) }
    local command = { "lua5.4", "bench/probes/in_process.lua", step .. "_given", SECONDS }
    return 1000 * json.decode(machine.run(command, { env = env, stdin = stdin })).ms
  end
end

local function from_command_line(workload, shared, case)
  if case.method ~= "tools/call" then return nil end
  local command, env = machine.server_command(workload, workload.sides[1], shared)
  local arguments = host.folder():write("arguments.json", json.encode(case.params.arguments))
  return 1000 * json.decode(machine.run({
    "lua5.4", "bench/probes/start.lua", SECONDS, "", (case.text or ""):match "^[^\n]*":sub(1, 40),
    host.program, "call", command[2], case.params.name, "@" .. arguments,
  }, { env = env })).ms
end

local INTERFACES = {
  over_http(), over_http(OLDER), over_stdio(), over_stdio(OLDER),
  in_process "kit", in_process "call", from_command_line,
}

local by_name = {}
for _, workload in ipairs(workloads) do
  by_name[workload.name] = workload
end

io.stdout:setvbuf "line"
print "Microseconds for a request, one at a time: of the server's CPU, and in the last three columns elapsed.\n"
print "| Workload | HTTP | HTTP, older | stdio | stdio, older | Testing kit | `server:call` | `mcphost call` |"
print("|---" .. ("|--:"):rep(#INTERFACES) .. "|")
for _, name in ipairs(NAMES) do
  scope.open()
  local workload, cells = by_name[name], {}
  local shared = workload.prepare and workload.prepare() or {}
  local case = workload.cases(workload.sides[1].size or workload.size, shared)(1)
  case.params.arguments = case.params.arguments and json.object(case.params.arguments)
  for index, interface in ipairs(INTERFACES) do
    local us = interface(workload, shared, case)
    cells[index] = us and report.number(us) or ""
  end
  print(("| %s | %s |"):format(workload.label, table.concat(cells, " | ")))
  scope.close()
end
os.exit(true) -- without closing the state, where luv crashes on handles that are still closing
