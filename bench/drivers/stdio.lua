-- Keeps a window of calls in flight over stdio. The requests are prepared, and answers are only scanned.
local host = require "spec.support.host"
local json = require "mcphost.json"
local machine = require "bench.machine"

local BLOCK_CALLS, WINDOW_CALLS, BLOCKS, VERIFIED_CASES = 32, 128, 256, 32

local function prepare_blocks(client, cases)
  local blocks = {}
  for block = 1, BLOCKS do
    local lines = {}
    for line = 1, BLOCK_CALLS do
      local case = cases((block - 1) * BLOCK_CALLS + line)
      lines[line] = json.encode(client:message(case.method, case.params)) .. "\n"
    end
    blocks[block] = table.concat(lines)
  end
  return blocks
end

local function count_lines(chunk)
  local count, position = 0, chunk:find("\n", 1, true)
  while position do
    count, position = count + 1, chunk:find("\n", position + 1, true)
  end
  return count
end

return function(workload, side, shared)
  local client, process, empty_log = machine.serve_stdio(workload, side, shared)
  local cases = workload.cases()
  for number = 1, VERIFIED_CASES do
    local case = cases(number)
    case.verify(client:rpc(case.method, case.params))
  end
  local blocks = prepare_blocks(client, cases)

  local function round(seconds)
    empty_log()
    local sent, answered, started, cpu_started = 0, 0, host.now(), os.clock()
    function process.on_chunk(chunk)
      answered = answered + count_lines(chunk)
      while sent - answered <= WINDOW_CALLS - BLOCK_CALLS and host.now() - started < seconds do
        process.stdin:write(blocks[sent // BLOCK_CALLS % BLOCKS + 1])
        sent = sent + BLOCK_CALLS
      end
    end
    process.on_chunk ""
    process:wait_until(function() return answered == sent end, "the last answer", seconds + 30)
    local elapsed = host.now() - started
    local figures = { rate = answered / elapsed, load_share = (os.clock() - cpu_started) / elapsed }

    local output = process:output()
    process.stdout_chunks[1] = nil
    local failure = output:find('"error"', 1, true) or output:find('"isError":true', 1, true)
    assert(not failure, failure and output:sub(failure, failure + 500))
    return figures
  end

  round(side.peer and 3 or 1)
  return round
end
