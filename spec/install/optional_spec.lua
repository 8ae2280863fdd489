-- scripts/check-builds runs this on a build that never saw these libraries, too.
local uv = require "luv"
local host = require "spec.support.host"
local install = require "spec.install.installation"

local USES = {
  curl = {
    "libcurl4-openssl-dev zlib1g-dev libbrotli-dev libzstd-dev", 'require "mcphost.http".get "http://127.0.0.1:PORT/"',
  },
  sql_sqlite = { "libsqlite3-dev", 'require "mcphost.sql".open "sqlite::memory:"' },
  sql_postgres = { "libpq-dev", 'require "mcphost.sql".open "postgres://127.0.0.1:PORT/none"' },
  store_sqlite = { "libsqlite3-dev", 'require "mcphost.store".set("key", 1)' },
  store_redis = { "libhiredis-dev", 'require "mcphost.store".set("key", 1)', "--store=redis://127.0.0.1:PORT" },
}

describe("an installation with none of the optional modules", function()
  local installed

  setup(function()
    installed = install()
    for name in pairs(USES) do
      uv.fs_unlink(("%s/lib/mcphost/mcphost/%s.so"):format(installed.prefix, name))
    end
  end)

  it("has no module left but mcphost.sql, which needs no library", function()
    assert.equal("sql.so\n", host.execute { "ls", installed.prefix .. "/lib/mcphost/mcphost" }.stdout)
  end)

  it("starts, tests and calls a server", function()
    local project = host.folder()
    for _, arguments in ipairs { { "init" }, { "check" }, { "test" }, { "call", "greet", "name=Ada" } } do
      local outcome = installed.run(arguments, project)
      assert.equal(0, outcome.code, outcome.stdout .. outcome.stderr)
    end
  end)

  for name, use in pairs(USES) do
    it("says which package " .. name .. " needs", function()
      local port = host.free_port()
      local source = 'return require "mcphost".server { name = "n" }:tool("use", {}, function() assert(%s) end)'
      local folder = host.folder { ["server.lua"] = source:format(use[2]:gsub("PORT", port)) }
      local outcome = installed.run({ "call", "use", use[3] and (use[3]:gsub("PORT", port)) }, folder)
      assert.is_not.equal(0, outcome.code)
      assert.matches(("install %s and build it again"):format(use[1]), outcome.stderr, 1, true)
    end)
  end
end)
