local host = require "spec.support.host"
local start_postgres = require "spec.support.postgres"

local SERVER = [[
local mcp = require "mcphost"
local sql = require "mcphost.sql"
local time = require "mcphost.time"
local s = mcp.schema

local url = os.getenv "URL"
local db = assert(sql.open(url, { max_connections = 3, setup = url:find "^sqlite" and "pragma synchronous = off" }))
assert(db:execute [=[
  drop table if exists books; create table books (id integer primary key);
  drop table if exists counter; create table counter (n integer); insert into counter values (0)]=])
local server = mcp.server { name = "books", version = "1", limits = { cpu_ms = 250 } }
local is_held = true

local function tool(name, handler, timeout_ms)
  server:tool(name, { input = { text = s.string { default = "" } }, timeout_ms = timeout_ms }, function(ctx, input)
    print("began " .. name)
    local value, err = handler(ctx, input.text)
    return err and err.code or value
  end)
end

local function run(_, text) return db:json(text) end

local function insert_and(after)
  return function(ctx)
    return db:transaction(function()
      assert(db:execute "insert into books values (1)")
      print "inserted"
      return after(ctx)
    end)
  end
end

local function hold()
  while is_held do time.sleep(0.005) end
  return "held"
end

tool("run", run)
tool("hurry", run, 300)
tool("hold", insert_and(hold))
tool("hold_and_undo", insert_and(function() return nil, { code = hold() } end))
tool("release", function() is_held = false end)
tool("close", function() db:close() end)
tool("fail", insert_and(function() mcp.fail "no" end))
tool("ask", insert_and(function(ctx) return ctx:confirm("sure", "Sure?") end))
tool("spin", insert_and(function() while true do end end))
tool("overstay", insert_and(function() db:transaction(hold) end), 300)
tool("delegate", insert_and(function() return server:call("run", { text = "select id from books" }).value end))
tool("audit", function()
  local _ <close> = setmetatable({}, { __close = function()
    db:transaction(function() db:execute "insert into books values (7)" end)
  end })
  return insert_and(hold)()
end, 300)
tool("count", function()
  return db:transaction(function(tx)
    tx:execute "update counter set n = n"
    return tx:one("update counter set n = ? returning n", tx:one "select n from counter".n + 1).n
  end)
end)
return server
]]

local ENDLESS = { text = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n" }
local BOOKS = { text = "select id from books order by id" }

local function serves_calls(locate)
  local server

  before_each(function()
    server = host.start(SERVER, { env = { URL = locate() }, args = { "--max-connections", 64 } })
  end)

  local function add_book(id)
    assert.equal("[]", server:call("run", { text = ("insert into books values (%d)"):format(id) }).text)
  end

  it("stops a statement at the call's deadline", function()
    assert.is_true(server:call("hurry", ENDLESS).is_error)
    add_book(1)
  end)

  it("serves other calls during statements, and frees their connections when they are cancelled", function()
    local endless = {}
    for index = 1, 4 do
      endless[index] = server:begin_call("run", ENDLESS)
    end
    server:wait_for_log("began run", 4)
    assert.is_false(server:call "release".is_error)
    for _, call in ipairs(endless) do
      call:close()
    end
    add_book(1)
  end)

  it("keeps other calls out of a transaction, and lets a blocked write wait", function()
    local holder = server:begin_call "hold_and_undo"
    server:wait_for_log "inserted"
    local writer = server:begin_call("run", { text = "insert into books values (1) returning id" })
    server:wait_for_log "began run"
    assert.is_true(server:call("hurry", { text = "insert into books values (1)" }).is_error)
    server:call "release"
    assert.equal("held", holder:wait().text)
    assert.equal('[{"id":1}]', writer:wait().text)
  end)

  it("rolls back however the call ends", function()
    local cancelled = server:begin_call "hold"
    server:wait_for_log "inserted"
    cancelled:close()
    for _, name in ipairs { "fail", "spin", "overstay" } do
      assert.is_true(server:call(name).is_error, name)
    end
    assert.equal("input_required", server:call("ask", {}, { capabilities = { elicitation = {} } }).result.resultType)
    add_book(1)
  end)

  it("lets a <close> handler commit after the call's transaction was rolled back", function()
    assert.is_true(server:call "audit".is_error)
    assert.equal('[{"id":7}]', server:call("run", BOOKS).text)
  end)

  it("shares a transaction with a tool that its call calls", function()
    assert.equal('[{"id":1}]', server:call "delegate".text)
  end)

  it("loses no update among more callers than connections", function()
    local calls, seen = {}, {}
    for index = 1, 30 do
      calls[index] = server:begin_call "count"
    end
    for _, call in ipairs(calls) do
      seen[assert(tonumber(call:wait().text))] = true
    end
    assert.equal(30, #seen)
  end)

  it("lets a transaction finish on a database that another call has closed", function()
    local holder = server:begin_call "hold"
    server:wait_for_log "inserted"
    server:call "close"
    assert.equal("closed", server:call("run", BOOKS).text)
    server:call "release"
    assert.equal("held", holder:wait().text)
  end)
end

describe("a server on a SQLite file", function()
  serves_calls(function() return "sqlite:" .. host.folder() .. "/books.db" end)
end)

describe("a server on SQLite in memory", function()
  serves_calls(function() return "sqlite::memory:" end)
end)

describe("a server on Postgres", function()
  local postgres
  setup(function() postgres = start_postgres() end)
  serves_calls(function() return postgres.url end)

  it("is explored by the database example", function()
    local db <close> = assert(require "mcphost.sql".open(postgres.url))
    assert(db:execute 'create table "Odd name" (id integer not null default 4)')
    assert(db:execute "create materialized view totals as select 1 as total")
    assert(db:execute [[create domain given as integer not null; create sequence numbers;
      create table sums (a given, gone integer, b integer generated always as (a + 1) stored);
      alter table sums drop gone]])
    local server = host.start(nil, { script = host.root .. "/examples/database/server.lua",
      env = { DATABASE_URL = postgres.url } })
    assert.matches('public.\\"Odd name\\"', server:call "list_tables".text, 1, true)
    assert.matches('{"name":"id","type":"integer","nullable":"NO","default":"4"}',
      server:call("describe_table", { name = 'public."Odd name"' }).text, 1, true)
    assert.matches('"public.totals","type":"view"', server:call "list_tables".text, 1, true)
    assert.matches('"name":"total"', server:call("describe_table", { name = "public.totals" }).text, 1, true)
    assert.matches('[{"name":"a","type":"given","nullable":"NO","default":null},'
      .. '{"name":"b","type":"integer","nullable":"YES","default":null}]',
      server:call("describe_table", { name = "public.sums" }).text, 1, true)
    assert.matches("no table", server:call("describe_table", { name = "public.numbers" }).text)
    assert.equal('{"columns":["n"],"rows":[[3]],"truncated":false}',
      server:call("query", { sql = "select 1 + ? as n", values = { 2 } }).text)
    assert.matches('[["NaN"]]', server:call("query", { sql = "select 'NaN'::float" }).text, 1, true)
  end)
end)

describe("a script", function()
  local SCRIPT = [[
    local db = assert(require "mcphost.sql".open "sqlite:books.db")
    assert(db:execute "create table books (id integer)")
    assert(require "mcphost.fs".root ".":write("maps", io.open "/proc/self/maps":read "a"))
    return require "mcphost".server { name = "books", version = "1" }
  ]]

  it("finds relative paths beside itself, and loads no driver that it does not use", function()
    local server = host.start(SCRIPT, { cwd = host.folder() })
    assert.matches("^SQLite format", server.folder:read "books.db")
    assert.matches("libsqlite3", server.folder:read "maps")
    assert.not_matches("libpq", server.folder:read "maps")
  end)

  it("is told which package a missing driver needs", function()
    local prefix = host.folder()
    assert.equal(0, host.execute { "cp", "-R", host.build .. "/bin", host.build .. "/lib", host.build .. "/share",
      prefix.path }.code)
    prefix:remove "lib/mcphost/mcphost/sql_sqlite.so"
    local outcome = host.execute({ prefix .. "/bin/mcphost", prefix:write("server.lua", SCRIPT), "--stdio" },
      { env = { LUA_PATH = false, LUA_CPATH = false } })
    assert.matches("install libsqlite3%-dev", outcome.stderr)
  end)
end)
