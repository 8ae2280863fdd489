-- Lets a model read one git repository: its history, its changes and its files.
local mcp = require "mcphost"
local fs = require "mcphost.fs"
local process = require "mcphost.process"
local s = mcp.schema

local MAX_LINES, MAX_LINE_BYTES = 2000, 1000
local ESCAPES = { a = "\a", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", v = "\v" }

local root = assert(fs.root(os.getenv "REPOSITORY" or "."))
local folder = assert(root:resolve ".")

--- Runs git, and gives the start of what it prints. Its complaints go to the model.
---@param arguments (string|integer)[]
---@param on_line? fun(count: integer)
---@return string
local function git(arguments, on_line)
  local command = { "git", "--literal-pathspecs", "-c", "core.quotePath=false", table.unpack(arguments) }
  local lines = {}
  local result = assert(process.run(command, {
    cwd = folder,
    on_line = function(line, stream)
      if stream ~= "stdout" then return true end
      if #lines == MAX_LINES then return false end
      table.insert(lines, #line > MAX_LINE_BYTES and line:sub(1, MAX_LINE_BYTES) .. " [...]" or line)
      if on_line then on_line(#lines) end
      return true
    end,
  }))
  -- git grep exits with 1, and says nothing, when it finds nothing.
  if not result.ok and result.stderr ~= "" then mcp.fail(result.stderr) end
  if result.stopped then table.insert(lines, ("[Cut at %d lines. Give a narrower path.]"):format(MAX_LINES)) end
  return table.concat(lines, "\n")
end

--- git prints a name as a C string if it holds a quote, a backslash or a control character.
---@param name string
---@return string
local function unquote(name)
  local escaped = name:match '^"(.*\\.*)"$'
  return escaped and escaped:gsub("\\(.)([0-7]?[0-7]?)", function(first, digits)
    if first:find "[0-3]" then return string.char(tonumber(first .. digits, 8)) end
    return (ESCAPES[first] or first) .. digits
  end) or name
end

--- Where `path` really leads, relative to the root.
---@param path string
---@return string
local function inside(path)
  local resolved, err = root:resolve(unquote(path))
  resolved = resolved or mcp.fail(tostring(err)) --[[@as string]]
  return resolved == folder and "." or resolved:sub(#folder + 2)
end

--- The files at or below `path` that git does not ignore, so none such as .env or .git/config.
---@param path string
---@return string
local function files(path)
  return git { "ls-files", "--cached", "--others", "--exclude-standard", "--", path }
end

---@param revision string
---@param path string
---@return string
local function diff(revision, path)
  -- Only commits: git diff would also take any blob, and outside a repository any file.
  for id in git { "rev-parse", revision, "--" }:gmatch "%x+" do
    git { "rev-parse", "--verify", id .. "^{commit}" }
  end
  return git { "diff", "--relative", "--no-color", "--no-ext-diff", "--no-textconv", revision, "--", inside(path) }
end

---@param text string
---@param fallback string
---@return string
local function or_else(text, fallback)
  return text ~= "" and text or fallback
end

local path = s.string { default = ".", description = "A file or folder, relative to the repository." }
-- A leading dash would make it an option, and a colon would name a file anywhere in the repository.
local revision = s.string {
  pattern = "^(?!-)[^:\\x00-\\x1f]+$", default = "HEAD",
  description = "A commit, a branch, or a range such as main..topic.",
}

local server = mcp.server { name = "repository", version = "1.0.0" }

server:tool("log", {
  description = "Lists commits, newest first: hash, date, author and subject.",
  input = { revision = revision, path = path, limit = s.integer { min = 1, max = 500, default = 20 } },
  annotations = { read_only = true },
}, function(_, input)
  local commits = git { "log", "-n", input.limit, "--format=%h %as %an: %s", input.revision, "--", inside(input.path) }
  return or_else(commits, "No commits.")
end)

server:tool("diff", {
  description = "Shows how the files differ from a revision, or what changed within a range.",
  input = { revision = revision, path = path },
  annotations = { read_only = true },
}, function(_, input)
  return or_else(diff(input.revision, input.path), "No changes.")
end)

server:tool("search", {
  description = "Finds lines that match a regular expression, as file:line:text.",
  input = { pattern = s.string { min_length = 1, description = "A POSIX extended expression." }, path = path },
  annotations = { read_only = true },
}, function(ctx, input)
  local function report(count)
    if count % 100 == 0 then ctx:progress(count, nil, count .. " matches so far") end
  end
  local arguments = { "grep", "--untracked", "--no-color", "-nIE", "-e", input.pattern, "--", inside(input.path) }
  return or_else(git(arguments, report), "No line matches. Try a shorter pattern.")
end)

server:tool("list_files", {
  description = "Lists the files that git does not ignore.",
  input = { path = path },
  annotations = { read_only = true },
}, function(_, input)
  return or_else(files(inside(input.path)), "No files.")
end)

server:tool("read_file", {
  description = "Gives the text of a file.",
  input = { path = s.string { description = "As list_files gives it." } },
  annotations = { read_only = true },
}, function(_, input)
  local name = inside(input.path)
  if files(name) == "" then mcp.fail "There is no such file, or git ignores it. Use a path from list_files." end
  local text, err = root:read(name, { max_bytes = 1 << 20 })
  if not text then return mcp.fail(tostring(err)) end
  return utf8.len(text) and text or mcp.fail "That file is not text."
end)

server:prompt("review", {
  description = "Asks for a review of the changes since a revision, or within a range.",
  arguments = { revision = revision },
}, function(_, input)
  local changes = diff(input.revision, ".")
  if changes == "" then mcp.fail("There are no changes against " .. input.revision .. ".") end
  return "Review these changes. Put faults first, each with its file and line; then what could be simpler. "
    .. "Use read_file and search where the diff is not enough.\n\n" .. changes
end)

return server
