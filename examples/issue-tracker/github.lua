-- Calls GitHub's REST API for one repository, and turns its failures into errors that a model can act on.
local mcp = require "mcphost"
local http = require "mcphost.http"
local time = require "mcphost.time"

---@param method string
---@param response mcphost.http.Response
---@return string
local function explain(method, response)
  local problem = response:json() or {}
  local lines = { ("GitHub answered %d: %s."):format(response.status, problem.message or "no reason given") }
  for _, detail in ipairs(problem.errors or {}) do
    local said = type(detail) == "string" and detail or detail.message
    table.insert(lines, said or ("%s is %s."):format(detail.field or "The request", detail.code or "invalid"))
  end
  if response.status == 404 then
    table.insert(lines, "Check the number. The server's token may also lack access.")
  elseif response.status == 401 or response.status == 403 then
    table.insert(lines, "Ask the operator to check GITHUB_TOKEN and its permissions.")
  elseif response.status >= 500 then
    table.insert(lines, method == "GET" and "Try again later." or "See whether it took effect before you try again.")
  end
  return table.concat(lines, " ")
end

--- How long GitHub wants no requests, if this response says so.
---@param response mcphost.http.Response
---@return number? seconds
local function pause_asked(response)
  if response.status ~= 403 and response.status ~= 429 then return nil end
  local headers = response.headers
  local reset = headers["x-ratelimit-remaining"] == "0" and tonumber(headers["x-ratelimit-reset"])
  local is_limit = response.status == 429 or response.body:find "rate limit"
  return tonumber(headers["retry-after"]) or reset and math.max(reset - time.now(), 1) or is_limit and 60 or nil
end

--- Gives a function that makes a request below `base`. That gives the decoded answer, and the next page's query.
---@param base string
---@param token string
---@return fun(method: string, path: string, options?: mcphost.http.Options): any, string?
return function(base, token)
  local headers = {
    authorization = "Bearer " .. token, accept = "application/vnd.github+json", ["x-github-api-version"] = "2022-11-28",
  }
  local paused_until = 0

  local function refuse_while_paused()
    local seconds = math.ceil(paused_until - time.now())
    if seconds > 0 then mcp.fail(("GitHub's rate limit is used up. Try again in %d s."):format(seconds)) end
  end

  return function(method, path, options)
    refuse_while_paused()
    options = options or {}
    local response, err = http.request {
      method = method, url = base .. path, headers = headers,
      params = options.params, query = options.query, json = options.json,
    }
    if not response then return mcp.fail("GitHub did not answer: " .. err) end
    local pause = pause_asked(response)
    if pause then
      paused_until = math.max(paused_until, time.now() + pause)
      refuse_while_paused()
    end
    if not response.ok then mcp.fail(explain(method, response)) end
    if response.status == 204 then return nil end
    local answer = response:json() or mcp.fail "The answer is not JSON. Ask the operator to check GITHUB_API_URL."
    return answer, (response.headers.link or ""):match '%?([^>]*)>; rel="next"'
  end
end
