local host = require "spec.support.host"
local http = require "mcphost.http"
local json = require "mcphost.json"

describe("mcphost.http", function()
  local upstream, base
  setup(function()
    upstream = require "spec.http.upstream"()
    base = upstream.plain
  end)

  local function echo(request)
    request.url = base .. (request.url or "/echo")
    return assert(http.request(request)):json()
  end

  local function failure(url, options)
    local response, err = http.get(url, options)
    assert.is_nil(response)
    return err.code, err.message
  end

  local function raw(text)
    return http.get(base .. "/raw", { query = { text = text } })
  end

  describe("a URL", function()
    it("gets its params percent-encoded, so that each stays one segment", function()
      local sent = echo { url = "/echo/:owner/:id.json?by=:owner", params = { owner = "a/../b?c#é", id = 7 } }
      assert.equal("/echo/a%2F..%2Fb%3Fc%23%C3%A9/7.json?by=a%2F..%2Fb%3Fc%23%C3%A9", sent.url)
    end)

    it("keeps a colon that names no param", function()
      assert.equal("/echo/x:search", echo { url = "/echo/:id:search", params = { id = "x" } }.url)
      assert.equal("/echo/:id", echo { url = "/echo/:id" }.url)
    end)

    it("refuses a param that would change the path's shape", function()
      for _, value in ipairs { "", ".", ".." } do
        local code, message = failure(base .. "/echo/:id", { params = { id = value } })
        assert.equal("invalid_url", code)
        assert.matches("params.id", message)
      end
    end)

    it("raises on a param that is missing, unused or a table", function()
      assert.error_matches(function() echo { url = "/:id", params = {} } end, "no value for :id")
      assert.error_matches(function() echo { url = "/a", params = { id = 1 } } end, "has no :id")
      assert.error_matches(function() echo { url = "/:id", params = { id = {} } } end, "params.id must be a string")
    end)

    it("gets its query sorted and encoded, after one that it has", function()
      local query = { z = "a b&c=d", tag = { "x", "y" }, n = 2.0, on = false, none = json.null }
      local sent = echo { url = "/echo?v=1#f", query = query }
      assert.equal("/echo?v=1&n=2&on=false&tag=x&tag=y&z=a%20b%26c%3Dd", sent.url)
      assert.equal("/echo", echo { query = {} }.url)
    end)

    it("may hold spaces and accents", function()
      assert.equal("/echo/caf%C3%A9%20noir?q=a%20b", echo { url = "/echo/café noir?q=a b" }.url)
    end)

    it("must be http or https, with a host and no control character", function()
      local file = "file://" .. host.folder():write("note", "text")
      for _, url in ipairs { file, base:sub(8), "", "http://", base .. "/a\r\nb", base .. "/a\0b", base .. "99999" } do
        assert.equal("invalid_url", (failure(url)), url)
      end
    end)
  end)

  describe("a request", function()
    it("sends JSON, a form or bytes, as a POST unless told otherwise", function()
      local cases = {
        { { json = { b = 1, a = { true } } }, '{"a":[true],"b":1}', "application/json" },
        { { json = {} }, "{}", "application/json" },
        { { json = false, headers = { ["Content-Type"] = "text/x" } }, "false", "text/x" },
        { { form = { a = "1 2", b = { 1, 2 } } }, "a=1%202&b=1&b=2", "application/x-www-form-urlencoded" },
        { { body = "a\0b" }, "a\0b" },
      }
      for _, case in ipairs(cases) do
        local sent = echo(case[1])
        assert.same({ "POST", case[2], case[3] }, { sent.method, sent.body, sent.headers["content-type"] })
      end
    end)

    it("sends a large body at once", function()
      local sent = echo { method = "put", body = ("x"):rep(3 << 20) }
      assert.same({ "PUT", 3 << 20 }, { sent.method, #sent.body })
      assert.is_nil(sent.headers.expect)
    end)

    it("inherits nothing from the one before", function()
      echo { method = "PATCH", json = { 1 }, headers = { authorization = "Bearer x" } }
      assert.equal("", assert(http.request { method = "HEAD", url = base .. "/echo" }).body)
      local sent = echo {}
      assert.same({ "GET", "" }, { sent.method, sent.body })
      assert.is_nil(sent.headers.authorization or sent.headers["content-type"] or sent.headers["content-length"])
      assert.equal("0", assert(http.post(base .. "/echo")):json().headers["content-length"])
    end)

    it("sends headers, empty ones too, and names itself", function()
      local headers = echo { headers = { ["X-Count"] = 3, ["X-Empty"] = "" } }.headers
      assert.same({ "3", "" }, { headers["x-count"], headers["x-empty"] })
      assert.matches("^mcphost/%d", headers["user-agent"])
    end)

    it("refuses a header that could add another, without repeating its value", function()
      for _, headers in ipairs {
        { a = "hidden\r\nb: 2" }, { a = "hidden\n" }, { a = "hidden\0" }, { ["a: 1\r\nb"] = "2" }, { [""] = "1" },
        { ["Content-Length"] = 0 }, { ["transfer-encoding"] = "chunked" }, { ["content-type"] = "a\r\nb: 2" },
      } do
        local code, message = failure(base, { headers = headers })
        assert.equal("invalid_header", code)
        assert.not_matches("hidden", message)
      end
    end)

    it("raises on the script's own mistakes, at its line", function()
      for pattern, request in pairs {
        ['did you mean "headers"'] = { header = {} },
        ["only one of"] = { json = {}, body = "" },
        ["one word"] = { method = "GET /x" },
        ["0 or more"] = { timeout_ms = -1 },
        ["not be a list"] = { headers = { "a: 1" } },
      } do
        assert.error_matches(function() echo(request) end, pattern)
      end
      assert.matches('request_spec.lua:%d+: http.request: option "url" is required', select(2, pcall(http.request, {})))
    end)
  end)

  describe("a response", function()
    it("is one whatever its status", function()
      local response = assert(http.get(base .. "/status?code=404&body=gone"))
      assert.same({ 404, false, "gone" }, { response.status, response.ok, response.body })
      local value, err = response:json()
      assert.is_nil(value)
      assert.equal("invalid_json", err.code)
      assert.matches("status 404", err.message)
    end)

    it("has the final headers in any letter case, with repeats joined", function()
      local headers = assert(raw("HTTP/1.1 103 Early\r\nEarly: 1\r\n\r\nHTTP/1.1 200 OK\r\nA: 1\r\na:  2 \r\n"
        .. "Set-Cookie: x\r\nSet-Cookie: y\r\nFolded: a\r\n b\r\nEmpty:\r\n\r\n")).headers
      assert.same({ a = "1, 2", ["set-cookie"] = "x\ny", folded = "a b", empty = "" }, headers)
      assert.equal("a b", headers.FOLDED)
    end)

    it("may be max_bytes long, and no longer", function()
      assert.equal(1000, #assert(http.get(base .. "/bytes?count=1000", { max_bytes = 1000 })).body)
      assert.equal("too_large", (failure(base .. "/bytes?count=1001", { max_bytes = 1000 })))
    end)

    it("that never ends is cut off, in its body or its headers", function()
      assert.matches("max_bytes %(16777216%)", select(2, failure(base .. "/endless")))
      assert.equal("too_large", (failure(base .. "/endless?headers=1")))
    end)
  end)

  describe("a redirect", function()
    local function redirected(code, to, method)
      return assert(http.request {
        method = method, url = base .. "/redirect", query = { code = code, to = to },
        headers = { authorization = "Bearer x", ["x-key"] = "y" }, body = method and "data",
      })
    end

    it("keeps the headers within the origin", function()
      local response = redirected(302, "/echo")
      assert.equal(base .. "/echo", response.url)
      assert.equal("y", response:json().headers["x-key"])
    end)

    it("drops them for another origin, even if that leads back", function()
      for _, to in ipairs { upstream.other .. "/echo", upstream.other .. "/redirect?to=" .. base .. "/echo" } do
        local headers = redirected(302, to):json().headers
        assert.is_nil(headers.authorization or headers["x-key"])
      end
    end)

    it("changes the method as its status says", function()
      for _, case in ipairs {
        { 301, "POST", "GET" }, { 302, "PUT", "PUT" }, { 303, "PUT", "GET" }, { 307, "POST", "POST" },
        { 308, "POST", "POST" },
      } do
        local sent = redirected(case[1], "/echo", case[2]):json()
        assert.same({ case[3], case[3] == "GET" and "" or "data" }, { sent.method, sent.body })
      end
    end)

    it("cannot leave http, or go on for ever", function()
      local file = "file://" .. host.folder():write("note", "text")
      local code, message = failure(base .. "/redirect", { query = { to = file } })
      assert.equal("invalid_url", code)
      assert.matches("^after a redirect: ", message)
      assert.equal("too_many_redirects", (failure(base .. "/loop")))
    end)

    it("is a response with max_redirects = 0", function()
      assert.equal("/loop", assert(http.get(base .. "/loop", { max_redirects = 0 })).headers.location)
    end)
  end)

  describe("an upstream", function()
    it("that stalls runs into timeout_ms, and its connection is closed", function()
      assert.equal("timeout", (failure(base .. "/stall", { timeout_ms = 30 })))
      assert.equal("timeout", (failure(base .. "/stall?body=1", { timeout_ms = 30 })))
      host.wait_until(function() return upstream.stats().stalled == 0 end)
    end)

    it("that breaks off or speaks no HTTP gives an error, not half an answer", function()
      for _, text in ipairs { "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", "hello\r\n\r\n" } do
        assert.equal("network", select(2, raw(text)).code)
      end
    end)

    it("that drops a kept connection gets a GET again, but never a POST", function()
      local function attempts(method)
        echo {}
        local before = upstream.stats().dropped
        assert.equal("network", select(2, http.request { method = method, url = base .. "/drop" }).code)
        return upstream.stats().dropped - before
      end
      assert.equal(1, attempts "POST")
      assert.equal(2, attempts "GET")
    end)

    it("that has forgotten its connections, however many and however often, still answers a GET", function()
      local requests = {}
      for i = 1, 16 do
        requests[i] = base .. "/gate?name=warm&count=16"
      end
      assert.same({}, select(2, http.all(requests)))
      for _ = 1, 24 do
        upstream.forget()
        assert.equal("GET", echo {}.method)
      end
    end)

    it("that is not there is named without the credentials in its URL", function()
      local address = "127.0.0.1:" .. host.free_port()
      local code, message = failure("http://ann:hidden@" .. address .. "/hidden?key=hidden")
      assert.equal("unreachable", code)
      assert.matches("GET http://" .. address .. ": ", message, 1, true)
      assert.not_matches("hidden", message)
    end)

    it("with a certificate that nobody vouches for is refused", function()
      assert.equal("tls", (failure(upstream.tls)))
    end)

    it("keeps its connection from one request to the next", function()
      assert.equal(echo {}.connection, echo { json = {} }.connection)
    end)
  end)

  describe("all", function()
    it("runs requests side by side, and answers in order", function()
      local requests = {}
      for i = 1, 40 do
        requests[i] = base .. "/gate?name=all&count=8&answer=" .. i
      end
      local responses, errors = http.all(requests)
      assert.same({}, errors)
      for i = 1, 40 do
        assert.equal(tostring(i), responses[i].body)
      end
    end)

    it("lets each request fail by itself", function()
      local responses, errors = http.all {
        "nonsense", { url = base .. "/stall", timeout_ms = 30 }, { url = base .. "/echo", json = { 1 } },
      }
      assert.same({ false, false, "[1]" }, { responses[1], responses[2], responses[3]:json().body })
      assert.same({ "invalid_url", "timeout" }, { errors[1].code, errors[2].code, errors[3] })
    end)

    it("takes an empty list, but none with a hole", function()
      assert.same({}, (http.all {}))
      assert.error_matches(function() http.all { base, nil, base } end, "hole")
    end)
  end)
end)
