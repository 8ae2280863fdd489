local fs = require "mcphost.fs"
local process = require "mcphost.process"
local testing = require "mcphost.testing"

describe("the repository helper", function()
  local folder, files, client

  local function run(...)
    local result = assert(process.run({ ... }, { cwd = folder, env = { HOME = folder } }))
    assert(result.ok, result.stderr)
    return result.stdout
  end

  local function commit(subject, contents)
    for name, content in pairs(contents) do
      assert(files:write(name, content))
    end
    run("git", "add", ".")
    run("git", "-c", "user.name=Spec", "-c", "user.email=spec@example.com", "commit", "-m", subject)
  end

  before_each(function()
    folder = nil
    folder = run("mktemp", "-d"):match "[^\n]+"
    files = assert(fs.root(folder))
    run("git", "init")
    commit("Start", { [".gitignore"] = ".env\n", ["README.md"] = "# Shop\n", [".env"] = "PASSWORD=hidden\n" })
    commit("Add the cart", { ["src/café cart.lua"] = "local total = 0\n" })
    testing.fake_env { REPOSITORY = folder }
    client = testing.client "server.lua"
  end)

  after_each(function() run("rm", "-rf", folder) end)

  it("lists commits, newest first, for the whole or for a path", function()
    assert.matches("^%x+ [%d-]+ Spec: Add the cart\n.*Start$", client:call "log".text)
    assert.not_matches("cart", client:call("log", { path = "README.md" }).text)
    assert.not_matches("Start", client:call("log", { limit = 1 }).text)
  end)

  it("shows uncommitted changes, and those of a range", function()
    assert.has_text("No changes", client:call "diff")
    files:write("README.md", "# Store\n")
    assert.has_text("-# Shop\n+# Store", client:call "diff")
    assert.has_text("+local total", client:call("diff", { revision = "HEAD~1..HEAD" }))
  end)

  it("passes git's complaints on, and takes no option for a revision", function()
    assert.fails_with("bad revision", client:call("log", { revision = "nowhere" }))
    assert.fails_with("revision", client:call("diff", { revision = "--output=out" }))
    assert.is_nil(files:stat "out")
  end)

  it("takes branches with accents and reflog entries, but nothing that names a file", function()
    run("git", "branch", "función", "HEAD~1")
    assert.matches("^[^\n]*Start$", client:call("log", { revision = "función" }).text)
    assert.has_text("+local total", client:call("diff", { revision = "HEAD@{1}" }))
    assert.fails_with("Expected a match", client:call("diff", { revision = "HEAD:README.md" }))
    local blob = run("git", "rev-parse", "HEAD:README.md"):match "%x+"
    assert.fails_with("commit", client:call("diff", { revision = blob, path = ".gitignore" }))
  end)

  it("compares nothing where there is no repository", function()
    run("rm", "-rf", ".git")
    testing.fake_env { REPOSITORY = folder .. "/src" }
    local result = testing.client "server.lua":call("diff", { revision = "../.env", path = "café cart.lua" })
    assert.fails_with("not a git repository", result)
  end)

  it("searches, reporting progress, and cuts a long answer", function()
    assert.has_text("src/café cart.lua:1:local total", client:call("search", { pattern = "tot(a|e)l" }))
    assert.has_text("No line matches", client:call("search", { pattern = "--help" }))
    files:write("many.txt", ("needle\n"):rep(5000))
    local result = client:call("search", { pattern = "needle" })
    assert.has_text("many.txt:2000:needle\n[Cut at 2000 lines", result)
    assert.equal(100, result.progress[1].progress)
  end)

  it("lists and reads files", function()
    assert.equal("src/café cart.lua", client:call("list_files", { path = "src" }).text)
    assert.equal("local total = 0\n", client:call("read_file", { path = "src/café cart.lua" }).text)
    files:write("logo.png", "\137PNG")
    assert.fails_with("not text", client:call("read_file", { path = "logo.png" }))
  end)

  it("reads a file by the name that list_files gives, even in quotes", function()
    for index, name in ipairs { 'a "quote"', "back\\n", "tab\t", "two\nlines", "\a12\27[0\0017" } do
      assert(files:write(index .. "/" .. name, name))
      local listed = client:call("list_files", { path = tostring(index) }).text
      assert.equal(name, client:call("read_file", { path = listed }).text)
    end
  end)

  it("shows nothing that git ignores, even through a symlink", function()
    run("ln", "-s", ".env", "link")
    for _, path in ipairs { ".env", "link", "src/../.env", ".git/config" } do
      assert.fails_with("git ignores it", client:call("read_file", { path = path }))
    end
    assert.has_text("No line matches", client:call("search", { pattern = "hidden" }))
  end)

  it("stays inside its folder, even where the repository goes on above", function()
    testing.fake_env { REPOSITORY = folder .. "/src" }
    local below = testing.client "server.lua"
    assert.equal("café cart.lua", below:call "list_files".text)
    for _, tool in ipairs { "read_file", "list_files", "log", "diff" } do
      assert.fails_with("outside", below:call(tool, { path = "../README.md" }))
    end
  end)

  it("builds a review prompt from the diff", function()
    assert.has_text("+local total", client:prompt("review", { revision = "HEAD~1" }))
    assert.fails_with("no changes", client:prompt "review")
  end)
end)
