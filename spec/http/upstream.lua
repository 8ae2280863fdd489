-- Starts upstream.js. Gives the base URL of each of its servers, its `certificate`, `stats()`, `forget()` and
-- `dismiss()`.
local host = require "spec.support.host"
local json = require "mcphost.json"

local SECURE = { tls = true, http2 = true, keeping_tls = true, relay = true }

return function()
  local folder = host.folder()
  local key, certificate = folder .. "/key.pem", folder .. "/certificate.pem"
  local made = host.execute {
    "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1",
    "-subj", "/CN=upstream", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate,
  }
  assert(made.code == 0, made.stderr)
  local process = host.spawn { host.bun, host.root .. "/spec/http/upstream.js", key, certificate }
  local ports = json.decode(process:wait_until(function() return process:output():match ".*\n" end, "its ports"))
  local upstream = { certificate = certificate }
  for name, port in pairs(ports) do
    upstream[name] = (SECURE[name] and "https" or "http") .. "://127.0.0.1:" .. port
  end
  function upstream.stats()
    return json.decode(host.client(ports.other):http { method = "GET", path = "/stats" }.body)
  end
  for _, order in ipairs { "forget", "dismiss" } do
    upstream[order] = function() host.client(ports.other):http { method = "GET", path = "/" .. order } end
  end
  return upstream
end
