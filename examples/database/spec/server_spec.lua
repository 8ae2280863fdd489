local json = require "mcphost.json"
local sql = require "mcphost.sql"
local testing = require "mcphost.testing"

describe("the database explorer", function()
  local file = os.tmpname()
  local client

  setup(function()
    local db <close> = assert(sql.open("sqlite:" .. file))
    assert(db:execute [[
      create table books (id integer primary key, title text not null, year integer);
      create view "old books" as select title from books where year < 1900;
      insert into books (title, year) values ('Emma', 1815), ('Dune', 1965), ('Beowulf', null);
    ]])
  end)

  teardown(function() os.remove(file) end)

  before_each(function()
    testing.fake_env { DATABASE_URL = "sqlite:" .. file }
    client = testing.client "server.lua"
  end)

  it("lists tables and views", function()
    assert.same({ { name = "books", type = "table" }, { name = "old books", type = "view" } },
      json.decode(client:call("list_tables", {}).text))
  end)

  it("describes a table", function()
    local description = json.decode(client:call("describe_table", { name = "books" }).text)
    assert.same({ name = "title", type = "text", nullable = "NO" }, description.columns[2])
  end)

  it("copes with generated columns, broken views and names that fit no URI", function()
    local db <close> = assert(sql.open("sqlite:" .. file))
    assert(db:execute 'create table "../c" (a, b as (a + 1)); create view broken as select * from gone')
    finally(function() assert(sql.open("sqlite:" .. file)):execute 'drop table "../c"; drop view broken' end)
    assert.equal("b", json.decode(client:call("describe_table", { name = "../c" }).text).columns[2].name)
    assert.fails_with("no such table", client:call("describe_table", { name = "broken" }))
    assert.equal(3, #client:list_resources())
  end)

  it("says how to find a table's name", function()
    local result = client:call("describe_table", { name = "films" })
    assert.is_true(result.is_error)
    assert.matches("list_tables", result.text)
  end)

  it("runs a query with values, up to max_rows", function()
    local query = { sql = "select title from books where year > ? order by year", values = { 1800 }, max_rows = 1 }
    assert.same({ columns = { "title" }, rows = { { "Emma" } }, truncated = true },
      json.decode(client:call("query", query).text))
  end)

  it("gives infinity as text", function()
    local result = client:call("query", { sql = "select 1e999, 0.5, -1e999" })
    assert.same({ { "Infinity", 0.5, "-Infinity" } }, json.decode(result.text).rows)
  end)

  it("shows the model what is wrong with its SQL", function()
    assert.matches("no such column: name", client:call("query", { sql = "select name from books" }).text)
  end)

  it("changes nothing", function()
    assert.matches("read%-only", client:call("query", { sql = "delete from books" }).text)
    assert.equal(3, #json.decode(client:call("query", { sql = "select id from books" }).text).rows)
  end)

  it("serves tables as resources, and completes their names", function()
    assert.equal("db://tables/old%20books", client:list_resources()[2].uri)
    assert.equal("old books", json.decode(client:read "db://tables/old%20books".text).name)
    assert.same({ "old books" }, client:complete("db://tables/{name}", "name", "OLD").values)
  end)
end)
