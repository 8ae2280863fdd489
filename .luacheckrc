std = "lua54"
max_line_length = 120
self = false
exclude_files = { "**/node_modules/**", "build*/**" }

files["**/spec/**/*.lua"] = { std = "+busted" }
-- Type declarations name their parameters and have no bodies.
files["lua/mcphost/types"] = { unused = false, unused_args = false }
-- wrk calls the globals that its script defines.
files["bench/wrk.lua"] = {
  std = "luajit",
  globals = { "wrk", "setup", "init", "request", "response", "done", "wrong", "settled_requests", "settled_seconds" },
}
files["spec/robustness/wrk.lua"] = {
  std = "luajit", globals = { "setup", "init", "request", "response", "done", "statuses" },
}
