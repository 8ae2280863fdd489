local testing = require "mcphost.testing"
local github_mock = require "spec.github_mock"

local TOKEN = "token-of-the-specs"
local WRITER = { subject = "ann", scopes = { "issues:write" } }

describe("the issue tracker", function()
  local github, network, clock

  local function connect(options, token)
    testing.fake_env {
      GITHUB_TOKEN = token or TOKEN, GITHUB_API_URL = "https://github.test/api/v3", GITHUB_REPOSITORY = "acme/app",
      OAUTH_ISSUER = false,
    }
    return testing.client("server.lua", options)
  end

  before_each(function()
    github = github_mock("https://github.test/api/v3/repos/acme/app", TOKEN)
    network = testing.fake_http(github.respond)
    clock = testing.fake_time(1800000000)
    github.add_issue { title = "It crashes", labels = { "bug" } }
  end)

  it("gives an issue with only the fields that matter", function()
    assert.same({
      number = 1, title = "It crashes", state = "open", user = { login = "octocat" }, labels = { { name = "bug" } },
      comments = 0, html_url = "https://github.test/issues/1",
    }, connect():call("get_issue", { number = 1 }).structured)
  end)

  it("lists issues a page at a time, keeping the filters and leaving pull requests out", function()
    for index = 1, 35 do
      github.add_issue { title = "Bug " .. index, labels = { "bug" } }
      github.add_issue { title = "Wish " .. index }
    end
    github.add_issue { title = "A fix", labels = { "bug" }, pull_request = { url = "https://github.test/pulls/72" } }
    local client = connect()
    local first = client:call("list_issues", { labels = { "bug" } }).structured
    local second = client:call("list_issues", { cursor = first.next_cursor }).structured
    assert.same({ 29, "Bug 35" }, { #first.issues, first.issues[1].title })
    assert.same({ 7, "It crashes" }, { #second.issues, second.issues[7].title })
    assert.is_nil(second.next_cursor)
  end)

  it("pages through comments", function()
    for index = 1, 31 do
      github.add_comment(1, "Comment " .. index)
    end
    local client = connect()
    local cursor = client:call("list_comments", { number = 1 }).structured.next_cursor
    local rest = client:call("list_comments", { number = 1, cursor = cursor }).structured
    assert.equal("Comment 31", rest.comments[1].body)
  end)

  it("lets a writer open, comment on and close an issue", function()
    local client = connect { auth = WRITER }
    local number = client:call("create_issue", { title = "Add a menu", body = "Please." }).structured.number
    assert.succeeds(client:call("add_comment", { number = number, body = "Done." }))
    assert.succeeds(client:call("set_state", { number = number, state = "closed" }))
    local issue = github.issues[number]
    assert.same({ "Please.", 1, "closed" }, { issue.body, issue.comments, issue.state })
  end)

  it("keeps the tools that write from a caller without the scope", function()
    local reader = connect { auth = { subject = "bob", scopes = {} } }
    assert.lists_tool("list_issues", reader)
    assert.is_not.lists_tool("create_issue", reader)
    assert.is_true(reader:call("create_issue", { title = "Spam" }).is_error)
    assert.same({}, network.calls)
  end)

  it("deletes a comment only after the user has seen it and said yes", function()
    local id = github.add_comment(1, "Buy my pills").id
    local declined = connect { auth = WRITER, answers = { delete = false } }:call("delete_comment", { id = id })
    assert.matches("Buy my pills", declined.questions[1].params.message)
    assert.is_table(github.comments[id])
    assert.succeeds(connect { auth = WRITER, answers = { delete = true } }:call("delete_comment", { id = id }))
    assert.is_nil(github.comments[id])
  end)

  for name, case in pairs {
    ["the hourly limit"] = { 120, 403, { ["x-ratelimit-remaining"] = 0, ["x-ratelimit-reset"] = 1800000120 } },
    ["a secondary limit"] = { 30, 429, { ["retry-after"] = 30 } },
    ["a limit with no stated end"] = { 60, 403, { ["x-ratelimit-remaining"] = 7 } },
  } do
    it("leaves GitHub alone after " .. name, function()
      local client, seconds = connect(), case[1]
      github.override = { status = case[2], headers = case[3], json = { message = "API rate limit exceeded" } }
      assert.fails_with(("in %d s"):format(seconds), client:call "list_issues")
      github.override = nil
      clock:advance(seconds - 5)
      assert.fails_with("in 5 s", client:call "list_issues")
      assert.equal(1, #network.calls)
      clock:advance(5)
      assert.succeeds(client:call "list_issues")
    end)
  end

  it("keeps the longer pause when a call that was under way is given a shorter one", function()
    local client
    testing.fake_http(function(request)
      local is_first = request.path:find "/1$"
      if is_first then client:call("get_issue", { number = 2 }) end
      return { status = 429, headers = { ["retry-after"] = is_first and 1 or 60 } }
    end)
    client = connect()
    assert.fails_with("in 60 s", client:call("get_issue", { number = 1 }))
  end)

  it("tells the model what went wrong", function()
    local client = connect { auth = WRITER }
    assert.fails_with("Check the number", client:call("get_issue", { number = 9 }))
    assert.fails_with("title is invalid", client:call("create_issue", { title = " " }))
    assert.fails_with("check GITHUB_TOKEN", connect({}, "a-revoked-token"):call "list_issues")
    github.override = { status = 502, body = "<html>Bad Gateway</html>" }
    assert.fails_with("See whether it took effect", client:call("create_issue", { title = "Twice?" }))
    local errors = { "No.", { code = "custom", field = "title", message = "Long." } }
    github.override = { status = 422, json = { errors = errors } }
    assert.fails_with("No. Long.", client:call("create_issue", { title = "Wordy" }))
    github.override = { status = 200, body = "<html>Sign in</html>" }
    assert.fails_with("check GITHUB_API_URL", client:call "list_issues")
    github.override = { error = "timeout" }
    assert.fails_with("did not answer", client:call "list_issues")
  end)
end)
