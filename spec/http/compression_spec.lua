local http = require "mcphost.http"

describe("a compressed response", function()
  local base
  setup(function() base = require "spec.http.upstream"().plain end)

  local function fetch(query, options)
    options = options or {}
    options.url, options.query = base .. "/compressed", query
    return http.request(options)
  end

  local function failure(...)
    local response, err = fetch(...)
    assert.is_nil(response)
    return err.code .. ": " .. err.message
  end

  --- Bytes, and the same in hex.
  local function noise(length, variety)
    local bytes, hex = {}, {}
    for i = 1, length do
      local byte = math.random(0, variety - 1)
      bytes[i], hex[i] = string.char(byte), ("%02x"):format(byte)
    end
    return table.concat(bytes), table.concat(hex)
  end

  it("is asked for", function()
    assert.equal("gzip, br, zstd", assert(http.get(base)):json().headers["accept-encoding"])
  end)

  for _, as in ipairs { "gzip", "deflate", "br", "zstd" } do
    it("in " .. as .. " may be max_bytes long once decompressed, and no longer", function()
      for _, count in ipairs { 0, 2, 16383, 16384, 16385, 65536, 3 << 20 } do
        local options = { max_bytes = math.max(count, 1) }
        assert.is_true(("x"):rep(count) == assert(fetch({ as = as, count = count }, options)).body)
        assert.matches("^too_large: .*max_bytes", failure({ as = as, count = options.max_bytes + 1 }, options))
      end
    end)

    it("in " .. as .. " comes back as it was, or fails if it is cut short or has bytes to spare", function()
      math.randomseed(7)
      for round = 1, 12 do
        local bytes, hex = noise(math.random(1000, 70000), round % 2 == 0 and 256 or 4)
        local options = { body = hex, max_bytes = #bytes }
        assert.is_true(bytes == assert(fetch({ as = as }, options)).body)
        for _, cut in ipairs { 1, math.random(2, #bytes // 5) } do
          assert.matches("^network: .*cut short", failure({ as = as, cut = cut }, options))
        end
        assert.matches("^network: .*damaged", failure({ as = as, ["then"] = "and more" }, options))
      end
    end)
  end

  it("may have several members, which count together", function()
    for _, as in ipairs { "gzip", "zstd" } do
      assert.equal(("x"):rep(30), assert(fetch { as = as, count = 10, times = 3 }).body)
      assert.matches("^too_large: .*16777216", failure { as = as, count = 1 << 20, times = 5000 })
    end
  end)

  it("names its encoding in a list, in any letter case, and fails in one that is unknown", function()
    for _, as in ipairs { "GZip", "x-gzip", "identity", "identity, gzip,", "br, zstd,gzip" } do
      assert.equal("xx", assert(fetch { as = as, count = 2 }).body)
    end
    for _, as in ipairs { "compress", "gzip, gzip, gzip, gzip" } do
      assert.matches("^network: .*encoding is not", failure { as = as, count = 2 })
    end
  end)

  it("may be deflate with no header", function()
    assert.equal(("x"):rep(50000), assert(fetch { as = "deflate", really = "raw", count = 50000 }).body)
  end)

  it("may name its compression as a transfer encoding", function()
    assert.equal("xx", assert(http.get(base .. "/transferred")).body)
  end)

  it("is given up at timeout_ms, however far off that is", function()
    assert.equal(1 << 20, #assert(fetch({ as = "gzip", count = 1 << 20 }, { timeout_ms = math.maxinteger })).body)
    local options = { max_bytes = 1 << 32, timeout_ms = 100 }
    assert.matches("^timeout: ", failure({ as = "gzip", count = 1 << 20, times = 2000 }, options))
  end)

  it("to a HEAD has no body to decompress", function()
    assert.equal("", assert(fetch({ as = "gzip", count = 2 }, { method = "HEAD" })).body)
  end)

  it("fails alone among others", function()
    local url = base .. "/compressed?as=gzip&count=2"
    local responses, errors = http.all { url, url .. "&cut=1", url }
    assert.same({ "xx", "network", "xx" }, { responses[1].body, errors[2].code, responses[3].body })
  end)
end)
