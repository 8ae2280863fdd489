-- Lets a model explore a SQLite or Postgres database, without being able to change it.
local mcp = require "mcphost"
local json = require "mcphost.json"
local sql = require "mcphost.sql"
local s = mcp.schema

local db = assert(sql.open(mcp.secret "DATABASE_URL", { read_only = true, timeout_ms = 10000 }))

-- information_schema leaves materialized views out.
local READABLE_IN_POSTGRES = [[(select c.oid as id, format('%I.%I', nspname, relname) as name,
    case when relkind in ('v', 'm') then 'view' else 'table' end as type
  from pg_class c join pg_namespace n on n.oid = relnamespace
  where relkind in ('r', 'p', 'f', 'v', 'm') and nspname !~ '^(pg_|information_schema$)'
    and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')) as readable]]

local catalog = ({
  sqlite = {
    tables = [[select name, type from sqlite_schema
      where type in ('table', 'view') and name not glob 'sqlite_*' order by name]],
    columns = [[select name, lower(type) as type, iif("notnull", 'NO', 'YES') as nullable, dflt_value as "default"
      from pragma_table_xinfo(?) where hidden <> 1]],
  },
  postgres = {
    tables = "select name, type from " .. READABLE_IN_POSTGRES .. " order by name",
    columns = [[select attname as name, format_type(atttypid, atttypmod) as type,
        case when attnotnull or typnotnull then 'NO' else 'YES' end as nullable,
        case when attgenerated = '' then pg_get_expr(adbin, adrelid) end as "default"
      from ]] .. READABLE_IN_POSTGRES .. [[ join pg_attribute on attrelid = id join pg_type t on t.oid = atttypid
        left join pg_attrdef on (adrelid, adnum) = (id, attnum)
      where name = ? and attnum > 0 and has_column_privilege(id, attnum, 'select') order by attnum]],
  },
})[db:engine()]

--- The model can mend a statement or avoid a broken view. A database that is down is for the operator's log.
---@generic T
---@param result T?
---@param err? mcphost.Error
---@return T
local function checked(result, err)
  if err and err.code ~= "connection" then mcp.fail(err.message) end
  return (assert(result, err))
end

--- Nil if there is no such table.
---@param name string
---@return { name: string, columns: table[] }?
local function describe(name)
  local columns = checked(db:query(catalog.columns, name))
  return columns[1] and { name = name, columns = columns }
end

--- The names of the tables that hold `part`.
---@param part string
---@return string[]
local function table_names(part)
  local names = {}
  for _, row in ipairs(assert(db:query(catalog.tables))) do
    if row.name:lower():find(part:lower(), 1, true) then table.insert(names, row.name) end
  end
  return names
end

--- JSON has no number for NaN or infinity, so they become text.
---@param row any[]
local function spell_out_odd_numbers(row)
  for index, value in ipairs(row) do
    if value ~= value then row[index] = "NaN" end
    if value == math.huge or value == -math.huge then row[index] = value > 0 and "Infinity" or "-Infinity" end
  end
end

local server = mcp.server {
  name = "database",
  version = "1.0.0",
  instructions = ("Explores a %s database. List and describe its tables before you query them."):format(db:engine()),
}

server:tool("list_tables", {
  description = "Lists the tables and views.",
  annotations = { read_only = true },
}, function()
  return db:json(catalog.tables)
end)

server:tool("describe_table", {
  description = "Gives the columns of a table or view.",
  input = { name = s.string { description = "As list_tables gives it." } },
  annotations = { read_only = true },
}, function(_, input)
  return describe(input.name) or mcp.fail(("There is no table %q. Use a name from list_tables."):format(input.name))
end)

server:tool("query", {
  description = "Runs one SQL statement that only reads. `truncated` says that there were more rows than max_rows.",
  input = {
    sql = s.string { description = "The statement, with ? for each value." },
    values = s.array(s.union { s.string(), s.number(), s.boolean(), s.null() }, { default = {} }),
    max_rows = s.integer { min = 1, max = 1000, default = 100 },
  },
  annotations = { read_only = true },
}, function(_, input)
  local result = checked(db:select(input.sql, input.values, { max_rows = input.max_rows }))
  for _, row in ipairs(result.rows) do
    spell_out_odd_numbers(row)
  end
  return result
end)

local table_resource = mcp.resource("db://tables/:name", { name = "Table", mime_type = "application/json" })

server:map(table_resource, {
  read = function(_, variables)
    local description = describe(variables.name)
    return description and json.encode(description)
  end,
  list = function()
    local resources = {}
    for _, name in ipairs(table_names "") do
      local fits, uri = pcall(table_resource.href, table_resource, { name = name }) -- ".." does not
      if fits then table.insert(resources, { uri = uri, name = name }) end
    end
    return resources
  end,
  complete = function(_, _, typed)
    return table_names(typed)
  end,
})

return server
