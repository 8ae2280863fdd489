local json = require "mcphost.json"

describe("a module's error", function()
  it("is made safely however little of the stack is free", function()
    for used = 0, 300 do
      local value, err = coroutine.wrap(function(...)
        local results = { json.decode "[oops" }
        assert(select("#", ...) == used)
        return results[1], results[2]
      end)(table.unpack({}, 1, used))
      assert.is_nil(value)
      assert.equal("invalid_json", err.code)
    end
  end)
end)

describe("a module's function", function()
  it("leaves no garbage with finalizers when many uses of it overlap", function()
    local http = require "mcphost.http"
    local depth = 0
    http.set_backend(function()
      depth = depth + 1
      if depth % 30 > 0 then http.get "http://example.test/" end
      return {}
    end)
    finally(function() http.set_backend(nil) end)
    http.get "http://example.test/"
    collectgarbage()
    collectgarbage()
    local before = collectgarbage "count"
    collectgarbage "stop"
    for _ = 1, 100 do http.get "http://example.test/" end
    collectgarbage "restart"
    -- What has a finalizer outlasts one collection.
    collectgarbage()
    assert.is_true(collectgarbage "count" - before < 50)
  end)
end)
