local host = require "spec.support.host"
local json = require "mcphost.json"
local leftovers = require "spec.support.leftovers"

local SOURCE = [[
local mcp = require "mcphost"
local http = require "mcphost.http"
local server = mcp.server { name = "client", version = "1" }
local function get(_, input)
  local response, err = http.request { method = input.method, url = input.url }
  if not response then mcp.fail(err.code .. ": " .. err) end
  return response.headers["x-proxy"] or response.body
end
server:tool("get", { input = { url = mcp.schema.string() } }, get)
server:tool("send", { input = { method = mcp.schema.string(), url = mcp.schema.string() } }, get)
server:tool("get_briefly", { input = { url = mcp.schema.string() }, timeout_ms = 100 }, get)
server:tool("get_forever", { input = { url = mcp.schema.string() } }, function(ctx, input)
  local _ <close> = setmetatable({}, { __close = function() print "gave up" end })
  get(ctx, input)
  print "under way"
  while true do get(ctx, input) end
end)
return server
]]

describe("a handler that makes a request", function()
  local upstream, server
  setup(function()
    upstream = require "spec.http.upstream"()
    server = host.start(SOURCE, { env = { SSL_CERT_FILE = upstream.certificate } })
  end)

  local function echo(base, options)
    local reply = server:call("get", { url = base .. "/echo" }, options)
    return assert(json.decode(reply.text), reply.text)
  end

  local function wait_for_stalled(count)
    host.wait_until(function() return upstream.stats().stalled == count end, count .. " stalled requests")
  end

  it("trusts the certificates of SSL_CERT_FILE, but only for their own host", function()
    assert.equal("GET", echo(upstream.tls).method)
    assert.matches("^tls: ", server:call("get", { url = upstream.tls:gsub("127.0.0.1", "localhost") .. "/" }).text)
  end)

  it("reuses the connections of earlier calls, to each upstream", function()
    local plain, tls = echo(upstream.plain).connection, echo(upstream.tls).connection
    for _ = 1, 3 do
      assert.same({ plain, tls }, { echo(upstream.plain).connection, echo(upstream.tls).connection })
    end
  end)

  it("passes over a connection that the upstream ended meanwhile, with a TLS alert or a 408", function()
    for _, url in ipairs { upstream.keeping, upstream.keeping_tls } do
      local function connection(method)
        local text = server:call("send", { method = method, url = url }).text
        return assert(tonumber(text), text)
      end
      for _, method in ipairs { "POST", "GET", "PATCH" } do
        local before = connection(method)
        assert.equal(before, connection(method))
        upstream.dismiss()
        assert.not_equal(before, connection(method))
      end
    end
  end)

  it("sends a GET again if a kept HTTP/2 connection closes under it, but never a POST", function()
    local url = upstream.relay .. "/bytes?count=1"
    local function after_closing(method)
      assert.equal("x", server:call("get", { url = url }).text)
      upstream.forget()
      return server:call("send", { method = method, url = url }).text
    end
    assert.equal("x", after_closing "GET")
    assert.matches("^network: .*may have been carried out", after_closing "POST")
  end)

  it("passes the call's traceparent on", function()
    local traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    assert.equal(traceparent, echo(upstream.plain, { meta = { traceparent = traceparent } }).headers.traceparent)
    assert.is_nil(echo(upstream.plain).headers.traceparent)
  end)

  it("hangs up at the call's deadline", function()
    assert.is_true(server:call("get_briefly", { url = upstream.plain .. "/stall" }).is_error)
    wait_for_stalled(0)
    assert.equal("GET", echo(upstream.plain).method)
  end)

  it("hangs up when the call is cancelled, in HTTP/2 too", function()
    for _, base in ipairs { upstream.plain, upstream.http2 } do
      assert.equal("GET", echo(base).method)
      local pending = server:begin_call("get", { url = base .. "/stall" })
      wait_for_stalled(1)
      pending:close()
      wait_for_stalled(0)
    end
  end)

  it("says so if SSL_CERT_FILE cannot be read, and trusts it once it can", function()
    local folder = host.folder()
    local other = host.start(SOURCE, { env = { SSL_CERT_FILE = folder .. "/late.pem" } })
    assert.matches("^tls: .*see SSL_CERT_FILE", other:call("get", { url = upstream.tls }).text)
    assert(require "luv".fs_copyfile(upstream.certificate, folder .. "/late.pem"))
    assert.equal("x", other:call("get", { url = upstream.tls .. "/bytes?count=1" }).text)
  end)

  it("checks each new connection against SSL_CERT_FILE as it is then", function()
    local stranger, file = require "spec.http.upstream"(), host.folder() .. "/trusted.pem"
    local other = host.start(SOURCE, { env = { SSL_CERT_FILE = file } })
    for _, trusted in ipairs { upstream, stranger, upstream, stranger } do
      assert(require "luv".fs_copyfile(trusted.certificate, file))
      upstream.dismiss()
      local text = other:call("get", { url = upstream.keeping_tls }).text
      assert.matches(trusted == upstream and "^%d+$" or "^tls: ", text)
    end
  end)

  it("says so if it has run out of descriptors", function()
    local outcome = host.execute({ "sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", host.program, "check" }, {
      cwd = host.folder { ["server.lua"] = ([[
        local http, files = require "mcphost.http", {}
        assert(http.get %q)
        repeat files[#files + 1] = io.open "/dev/null" or false until not files[#files]
        print(http.get %q)
        os.exit(0)]]):format(upstream.plain, upstream.other) }.path,
    })
    assert.matches("too many open files", outcome.stdout .. outcome.stderr)
  end)

  it("works in the child of a fork", function()
    if host.sanitizer then return pending "a sanitizer lets no thread start after a fork" end
    local folder = host.folder { ["fork.c"] = [[
      #include <sys/wait.h>
      #include <unistd.h>
      int luaopen_fork(void *state) { if (fork()) wait(NULL); else alarm(10); return 0; }]] }
    assert.equal(0, host.execute({ "cc", "-shared", "-fPIC", "-ofork.so", "fork.c" }, { cwd = folder.path }).code)
    local outcome = host.execute({ "lua5.4", "-e", ([[
      local http = require "mcphost.http"
      assert(http.get %q)
      package.loadlib("./fork.so", "luaopen_fork")()
      print(http.get(%q).status)]]):format(upstream.plain, upstream.other) }, { cwd = folder.path })
    assert.equal("200\n200\n", outcome.stdout)
  end)

  it("stops a run of quick requests when the call is cancelled", function()
    local pending = server:begin_call("get_forever", { url = upstream.plain .. "/bytes?count=1" })
    server:wait_for_log "under way"
    pending:close()
    server:wait_for_log "gave up"
  end)

  --- Starts calls that the upstream answers only once `opens_at` of them are waiting.
  local function begin_gated(count, opens_at)
    local calls = {}
    for i = 1, count do
      calls[i] = server:begin_call("get", { url = ("%s/gate?count=%d&answer=%d"):format(upstream.plain, opens_at, i) })
    end
    return calls
  end

  local function assert_answered(calls)
    for i, pending in ipairs(calls) do
      assert.equal(tostring(i), pending:wait().text)
    end
  end

  it("leaves other calls' requests alone when it is cancelled or out of time", function()
    local others = begin_gated(8, 9)
    local pending = server:begin_call("get", { url = upstream.plain .. "/stall" })
    wait_for_stalled(1)
    assert.is_true(server:call("get_briefly", { url = upstream.plain .. "/stall?body=1" }).is_error)
    pending:close()
    wait_for_stalled(0)
    assert_answered(begin_gated(1, 9))
    assert_answered(others)
  end)

  it("keeps away from a thread that is reading a large response, until that ends", function()
    local fresh = host.start(SOURCE)
    local function connection() return json.decode(fresh:call("get", { url = upstream.plain }).text).connection end
    local first = connection()
    local large = fresh:begin_call("get", { url = upstream.other .. "/stall?body=1000000" })
    host.wait_until(function() return connection() ~= first end, "another thread's connection")
    large:close()
    host.wait_until(function() return connection() == first end, "the first thread's connection")
    wait_for_stalled(0)
  end)

  it("runs beside hundreds of others, whose connections are used again and then closed", function()
    local threads = leftovers.status(server.pid, "Threads")
    assert_answered(begin_gated(256, 256))
    local opened = upstream.stats().connections
    assert_answered(begin_gated(256, 256))
    assert.is_true(upstream.stats().connections - opened < 64)
    host.wait_until(function()
      return upstream.stats().open < 100 and leftovers.status(server.pid, "Threads") <= threads
    end, "connections to close")
    assert.equal("GET", echo(upstream.plain).method)
  end)

  it("follows the proxy variables", function()
    local proxied = host.start(SOURCE, { env = {
      http_proxy = upstream.proxy, https_proxy = upstream.proxy, no_proxy = "localhost", NO_PROXY = false,
      SSL_CERT_FILE = upstream.certificate,
    } })
    local function get(url) return proxied:call("get", { url = url }).text end
    assert.equal("proxy got " .. upstream.plain .. "/a", get(upstream.plain .. "/a"))
    assert.equal("x", get(upstream.tls .. "/bytes?count=1"))
    assert.same({ upstream.tls:match "//(.*)" }, upstream.stats().proxied)
    assert.equal("x", get(upstream.plain:gsub("127.0.0.1", "localhost") .. "/bytes?count=1"))
  end)

  it("does not repeat a malformed proxy variable, which may hold a password", function()
    for _, proxy in ipairs { "htp://ann:hidden@127.0.0.1:1", "http://ann:hidden@127.0.0.1:port" } do
      local proxied = host.start(SOURCE, { env = { http_proxy = proxy, no_proxy = false, NO_PROXY = false } })
      local text = proxied:call("get", { url = upstream.plain }).text
      assert.matches("^unreachable: .*http_proxy", text)
      assert.not_matches("hidden", text)
    end
  end)
end)

describe("a build without libcurl", function()
  it("says which package to install", function()
    local folder = host.folder { ["lib/mcphost/.keep"] = "" }
    assert(require "luv".fs_copyfile(host.build .. "/lib/mcphost/mcphost.so", folder .. "/lib/mcphost/mcphost.so"))
    local outcome = host.execute({ "lua5.4", "-e", "require 'mcphost.http'" }, {
      env = { LUA_CPATH = folder .. "/lib/mcphost/?.so" },
    })
    assert.matches("install libcurl4-openssl-dev", outcome.stderr, 1, true)
  end)
end)
