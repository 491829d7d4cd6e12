-- Runs one health script on one object after another, each time with fresh globals. Works in Lua 5.1 and 5.2.
-- What is not listed here does not exist for a script: no io, debug, package, coroutine, load or python.
local source = ...

local sort, unpack = table.sort, table.unpack or unpack
local byte, format, gsub, lower = string.byte, string.format, string.gsub, string.lower
local sethook, setupvalue = debug.sethook, debug.setupvalue

local function copy(from)
  local to = {}
  for name, value in next, from do to[name] = value end
  return to
end

local chunk
if setfenv then
  chunk = assert(loadstring(source, "=health.lua"))
else
  chunk = assert(load(source, "=health.lua", "t", {}))
end

local now, raised, overran

-- Argo CD's interpreter has the library of 5.1.
local libraries = {
  string = copy(string),
  table = copy(table),
  math = copy(math),
  os = {
    time = function(date) return date and os.time(date) or now end,
    date = function(layout, time) return os.date(layout or "%c", time or now) end,
    difftime = os.difftime,
  },
}
libraries.string.dump = nil
libraries.string.gfind = string.gmatch
libraries.math.mod = math.fmod
libraries.math.pow = function(base, exponent) return base ^ exponent end
libraries.math.log10 = function(number) return math.log(number) / math.log(10) end
libraries.table.unpack = unpack
libraries.table.getn = function(list) return #list end
libraries.table.maxn = function(list)
  local most = 0
  for key in next, list do
    if type(key) == "number" and key > most then most = key end
  end
  return most
end

local function before(one, other)
  local kind = type(one)
  if kind ~= type(other) then return kind < type(other) end
  return (kind == "string" or kind == "number") and one < other
end

local function nothing() end

local base = {
  _VERSION = "Lua 5.1",
  getmetatable = getmetatable, ipairs = ipairs, next = next, pcall = pcall, rawequal = rawequal, rawget = rawget,
  rawset = rawset, select = select, tonumber = tonumber, tostring = tostring, type = type, unpack = unpack,
  xpcall = xpcall, print = nothing, collectgarbage = nothing,
}

-- In sorted order. Lua's own differs from process to process, and so would a message that is built from a map.
function base.pairs(items)
  if type(items) ~= "table" then
    error("bad argument #1 to 'pairs' (table expected, got " .. type(items) .. ")", 2)
  end
  local keys, count, sorted = {}, 0, true
  for key in next, items do
    count = count + 1
    keys[count], sorted = key, sorted and key == count
  end
  if sorted then return next, items, nil end
  sort(keys, before)
  local at = 0
  return function()
    while at < count do
      at = at + 1
      local value = rawget(items, keys[at])
      if value ~= nil then return keys[at], value end
    end
  end, items, nil
end

-- A finalizer would run during some other object's turn, and outside the count of instructions.
function base.setmetatable(target, meta)
  if type(meta) == "table" then rawset(meta, "__gc", nil) end
  return setmetatable(target, meta)
end

-- The text of these two is the script's own, and may quote the object.
function base.error(message, level)
  raised = true
  error(message, level == 0 and 0 or (level or 1) + 1)
end

function base.assert(holds, ...)
  if holds then return holds, ... end
  raised = true
  error((...) or "assertion failed!", 2)
end

local strings = getmetatable("")
strings.__metatable = false

local function globals_for(object)
  local globals, loaded = copy(base), {}
  for name, library in next, libraries do
    loaded[name] = copy(library)
    globals[name] = loaded[name]
  end
  function globals.require(name)
    return loaded[name] or error("require has only math, os, string and table", 2)
  end
  globals._G, globals.obj, globals.actionParams = globals, object, {}
  strings.__index = loaded.string
  return globals
end

-- A script's pcall can catch this error, so from now on every instruction raises it.
local function stop()
  overran = true
  sethook(stop, "", 1)
  if debug.getinfo(2, "S").source == "=health.lua" then error("stopped") end
end

-- Python decodes what it is handed, and a script may have cut a character in two.
local function escaped(text)
  return (gsub(text, "[%%\128-\255]", function(char) return format("%%%02X", byte(char)) end))
end

local function holds_function(value, seen)
  if type(value) ~= "table" then return type(value) == "function" end
  if seen[value] then return false end
  seen[value] = true
  for _, item in next, value do
    if holds_function(item, seen) then return true end
  end
  return false
end

-- Keys match in any letter case.
local function field(result, name)
  if rawget(result, name) ~= nil then return rawget(result, name) end
  for key, value in base.pairs(result) do
    if type(key) == "string" and lower(key) == name then return value end
  end
end

local function outcome(...)
  local count = select("#", ...)
  local result = nil
  if count > 0 then result = select(count, ...) end
  if result == nil then return "empty", "nothing" end
  if type(result) ~= "table" then return "type", type(result) end
  if holds_function(result, {}) then return "function" end
  local status, message, reason = field(result, "status"), field(result, "message"), field(result, "reason")
  if next(result) == nil then return "empty", "no fields" end
  if rawget(result, 1) ~= nil then return "empty", "list" end
  if message ~= nil and type(message) ~= "string" then return "empty", "message", type(message) end
  return "table", type(status) == "string" and status or "", message or "", type(reason) == "string" and reason or ""
end

local function run() return outcome(chunk()) end

-- Returns how the run ended, and up to three texts.
return function(object, time, instructions)
  now, raised, overran = time, false, false
  local globals = globals_for(object)
  if setfenv then setfenv(chunk, globals) else setupvalue(chunk, 1, globals) end
  math.randomseed(0)

  sethook(stop, "", instructions)
  local ok, how, first, second, third = pcall(run)
  sethook()

  if overran then
    how, first, second, third = "overran"
  elseif not ok then
    how, first = raised and "raised" or "error", type(how) == "string" and how or ""
  end
  local function short(text) return escaped(string.sub(text or "", 1, 8192)) end
  return how, short(first), short(second), short(third)
end
