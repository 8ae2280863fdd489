-- The two cores, and how programs are started on them.
local host = require "spec.support.host"
local StdioClient = require "spec.support.stdio_client"
local uv = require "luv"

local machine = {}

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

local function output_of(command)
  local pipe <close> = assert(io.popen(command))
  return (pipe:read "a":gsub("%s+$", ""))
end

-- The first and the last, which on most machines are not two threads of one core.
local allowed = read "/proc/self/status":match "Cpus_allowed_list:%s*(%S+)"
machine.server_core, machine.load_core = allowed:match "^%d+", allowed:match "%d+$"
assert(machine.server_core ~= machine.load_core, "the benchmarks need two cores")
output_of(("taskset -pc %s %d"):format(machine.load_core, uv.os_getpid()))

function machine.describe()
  return ("%s; %s, SDK %s, Bun %s"):format(
    uv.cpu_info()[1].model,
    output_of(("%q --version"):format(host.program)),
    read "node_modules/@modelcontextprotocol/server/package.json":match '"version": "(.-)"',
    output_of(("%q --version"):format(host.bun)))
end

--- The most memory that a running process has held.
function machine.peak_mb(pid)
  return tonumber(read(("/proc/%d/status"):format(pid)):match "VmHWM:%s*(%d+)") / 1024
end

--- Runs `command` to its end, on the load core. Gives its stdout.
function machine.run(command, options)
  local outcome = host.execute(command, options)
  assert(outcome.code == 0, ("%s failed:\n%s%s"):format(table.concat(command, " "), outcome.stdout, outcome.stderr))
  return outcome.stdout
end

--- The peer starts fastest as one file of bytecode.
local function bundle(entry)
  local folder = host.folder()
  machine.run {
    host.bun, "build", "bench/peer/" .. entry, "--target=bun", "--bytecode", "--minify", "--outdir=" .. folder,
  }
  return folder .. "/" .. entry
end

--- The command that serves `side` on `port`, or on stdio, and the variables that it needs.
function machine.server_command(workload, side, shared, port)
  local env = {
    BENCH_SERVER = workload.server, BENCH_SIZE = side.size or workload.size, LUA_PATH = false, LUA_CPATH = false,
  }
  for name, value in pairs(shared.env or {}) do
    env[name] = value
  end
  if side.peer then
    env.NODE_ENV = "production"
    return { host.bun, bundle(port and "http.js" or "stdio.js"), port }, env
  end
  local command = { host.program, host.root .. "/bench/server.lua" }
  for _, words in ipairs { port and { "--listen", "127.0.0.1:" .. port } or { "--stdio" }, workload.args or {} } do
    table.move(words, 1, #words, #command + 1, command)
  end
  return command, env
end

--- Starts a server on the server core, with its log going to a file. Gives the process, and a function that
--- empties the log.
function machine.serve(command, options, on_both_cores)
  local folder = host.folder()
  local cores = machine.server_core .. (on_both_cores and "," .. machine.load_core or "")
  options.stop_signal = "sigkill"
  local process = host.spawn(
    { "sh", "-c", 'exec "$@" 2>>"$0"', folder .. "/log", "taskset", "-c", cores, table.unpack(command) }, options)
  function process.log() return folder:read "log" or "" end
  return process, function() folder:write("log", "") end
end

--- Waits until `process` listens on `port`.
function machine.wait_for_listener(process, port)
  process:wait_until(function() return (host.connect(port)) end, "the server to listen"):close()
end

--- Starts `side` over HTTP. Gives a client, the process, and a function that empties its log.
function machine.serve_http(workload, side, shared, revision)
  local port = host.free_port()
  local command, env = machine.server_command(workload, side, shared, port)
  local process, empty_log = machine.serve(command, { env = env }, workload.on_both_cores)
  machine.wait_for_listener(process, port)
  local client = host.client(port, { headers = workload.headers })
  if revision then client:initialize(revision) end
  return client, process, empty_log
end

--- The same on stdio. Setting the process's `on_chunk` takes its output away from the client.
function machine.serve_stdio(workload, side, shared, revision)
  local command, env = machine.server_command(workload, side, shared)
  local process, empty_log
  local client = StdioClient.new(function(on_stdout)
    process, empty_log = machine.serve(command, { env = env, on_stdout = function(chunk) process.on_chunk(chunk) end })
    process.on_chunk = on_stdout
    return process
  end, {})
  if revision then client:initialize(revision) end
  return client, process, empty_log
end

return machine
