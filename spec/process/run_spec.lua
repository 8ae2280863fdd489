local host = require "spec.support.host"
local leftovers = require "spec.support.leftovers"
local run = require "mcphost.process".run
local uv = require "luv"

describe("process.run", function()
  local function sh(script, options)
    return run({ "sh", "-c", script }, options)
  end

  local function code_of(...)
    local result, err = run(...)
    assert.is_nil(result)
    return err.code
  end

  local function held()
    return { leftovers.descriptors(uv.os_getpid(), "pi[pd][ef]"), leftovers.children(uv.os_getpid()) }
  end

  local before
  before_each(function() before = held() end)
  after_each(function() assert.same(before, held()) end)

  it("passes each argument as it is, with no shell", function()
    assert.equal("[a b][$HOME; *][][7]", run { "printf", "[%s]", "a b", "$HOME; *", "", 7 }.stdout)
  end)

  it("gives any exit as a result", function()
    assert.same({ code = 3, ok = false, stopped = false, stdout = "out\n", stderr = "err\n" },
      sh "echo out; echo err >&2; exit 3")
    local killed = sh "kill -TERM $$"
    assert.same({ 143, 15, false }, { killed.code, killed.signal, killed.ok })
  end)

  it("raises on a command of the wrong shape", function()
    assert.error_matches(function() run "git log" end, "no shell")
    assert.error_matches(function() run {} end, "empty")
    assert.error_matches(function() run { "echo", nil, "x" } end, "item 2 is nil")
    assert.error_matches(function() run { "echo", true } end, "item 2 of the command must be a string")
    assert.error_matches(function() run({ "true" }, { env = { ["A=B"] = "c" } }) end, "without =")
    assert.error_matches(function() run({ "true" }, { timeout = 1 }) end, 'unknown option "timeout"')
  end)

  it("says why a program cannot start", function()
    local folder = host.folder { plain = "text" }
    assert.equal("no_program", code_of { "no-such-program" })
    assert.equal("no_program", code_of { folder .. "/absent" })
    assert.equal("denied", code_of { folder .. "/plain" })
    assert.equal("invalid_cwd", code_of({ "true" }, { cwd = folder .. "/plain" }))
    assert.equal("invalid_argument", code_of { "echo", "a\0b" })
  end)

  it("blames the #! line of a script that exists", function()
    local folder = host.folder()
    uv.fs_chmod(folder:write("tool", "#!/bin/sh\r\necho found\r\n"), tonumber("755", 8))
    for _, name in ipairs { "tool", "./tool", folder .. "/tool" } do
      local _, err = run({ name }, { cwd = folder.path, env = { PATH = folder.path } })
      assert.matches("interpreter is missing.*CRLF", err.message)
    end
    assert.matches("no such program", select(2, run({ "./absent" }, { cwd = folder.path })).message)
  end)

  it("looks in the child's PATH, but not in its relative folders", function()
    local folder = host.folder()
    uv.fs_chmod(folder:write("tool é", "#!/bin/sh\necho found"), tonumber("755", 8))
    assert.equal("found\n", run({ "tool é" }, { env = { PATH = folder.path } }).stdout)
    assert.equal("found\n", run({ "./tool é" }, { cwd = folder.path }).stdout)
    assert.equal("no_program", code_of({ "tool é" }, { cwd = folder.path, env = { PATH = ".:" } }))
  end)

  it("hands on PATH, HOME, the locale and env, and nothing else", function()
    assert.truthy(os.getenv "LUA_PATH")
    local variables = {}
    for name, value in run({ "env" }, { env = { EXTRA = 1, HOME = "/else" } }).stdout:gmatch "([^=\n]+)=([^\n]*)" do
      if not (name:find "^LC_" or name:find "^LANG") then variables[name] = value end
    end
    assert.same({ PATH = os.getenv "PATH", HOME = "/else", EXTRA = "1" }, variables)
  end)

  it("hands on no descriptor but the three streams", function()
    local _ <close> = assert(io.open(host.folder():write("open", "")))
    assert.equal("0\n1\n2\n", sh "ls /proc/$$/fd; true".stdout)
  end)

  it("never blocks on a full pipe, in either direction", function()
    local text = ("0123456789abcde\n"):rep(1 << 17)
    local result = run({ "tee", "/dev/stderr" }, { stdin = text })
    assert.is_true(result.stdout == text and result.stderr == text)
    assert.equal("0", run({ "head", "-c", 1 }, { stdin = text }).stdout)
    assert.equal("", run { "cat" }.stdout)
  end)

  it("streams lines as they come, from both outputs", function()
    local folder, lines = host.folder(), {}
    sh([[printf 'a\r\n\nb'; until [ -e go ]; do sleep 0.01; done; echo c; printf d >&2]], {
      cwd = folder.path,
      on_line = function(line, stream)
        folder:write("go", "")
        table.insert(lines, stream .. " " .. line)
      end,
    })
    assert.same({ "stdout a", "stdout ", "stdout bc", "stderr d" }, lines)
  end)

  it("ends a program when on_line returns false", function()
    local count = 0
    local result = run({ "yes" }, { on_line = function()
      count = count + 1
      return count < 3
    end })
    assert.same({ code = 0, ok = true, stopped = true, stdout = "y\ny\ny\n", stderr = "" }, result)
  end)

  it("allows max_bytes and no more", function()
    assert.equal(4, #run({ "printf", "1234" }, { max_bytes = 4 }).stdout)
    assert.equal("too_large", code_of({ "sh", "-c", "printf 123; printf 45 >&2" }, { max_bytes = 4 }))
    assert.equal("too_large", code_of { "yes" })
  end)

  it("returns when the program exits, though a daemon keeps its pipes", function()
    local daemon = tonumber(sh "sleep 60 & echo $!".stdout)
    assert.is_true(leftovers.is_running(daemon))
    uv.kill(daemon, "sigkill")
  end)

  it("times out, even once the program has closed its outputs", function()
    assert.equal("timeout", code_of({ "sh", "-c", "exec >&- 2>&-; sleep 60" }, { timeout_ms = 50 }))
  end)

  it("kills the whole group at a limit", function()
    local grandchild
    local _, err = sh("sleep 60 & echo $! >&2; yes >&2", {
      max_bytes = 1000,
      on_line = function(line) grandchild = grandchild or tonumber(line) end,
    })
    assert.equal("too_large", err.code)
    host.wait_until(function() return not leftovers.is_running(grandchild) end)
  end)

  it("kills it when on_line raises, even in a coroutine that is never closed", function()
    local ok, grandchild = coroutine.resume(coroutine.create(sh), "sleep 60 & echo $!; wait", {
      on_line = function(line) error(tonumber(line)) end,
    })
    assert.is_false(ok)
    host.wait_until(function() return not leftovers.is_running(grandchild) end)
  end)
end)
