-- Builds the globals that scripts see. The interpreter's own globals stay out of their reach.
--
-- The wrappers end in tail calls, so that errors name the script's line and function.

local native = ...
local error, next, pairs, pcall, rawget, rawset, select, setmetatable, tostring, type =
  error, next, pairs, pcall, rawget, rawset, select, setmetatable, tostring, type

local function pick(source, names)
  local picked = {}
  for name in names:gmatch('%S+') do picked[name] = assert(source[name], name) end
  return picked
end

local function copy(source)
  local copied = {}
  for key, value in next, source do copied[key] = value end
  return copied
end

-- Read-only tables. A script gets an empty proxy, and never the table behind it.

local READ_ONLY = 'Attempt to modify a readonly table'
local behind = setmetatable({}, {__mode = 'k'})
local function refuse_write() error(READ_ONLY, 2) end

local opaque = {}
behind[opaque] = {}
setmetatable(opaque, {__newindex = refuse_write, __metatable = opaque})

local function read_only(contents)
  local lookup = {__index = contents, __newindex = refuse_write, __metatable = opaque}
  local proxy = setmetatable({}, lookup)
  behind[proxy] = contents
  return proxy, lookup
end

local STRICT = {
  __index = function(_, name)
    if type(name) ~= 'string' and type(name) ~= 'number' then
      error('Second argument to luaProtectedTableError must be a string or number', 2)
    end
    error("Script attempted to access nonexistent global variable '" .. name .. "'", 2)
  end,
}

local function guarded(write)
  return function(target, ...)
    if behind[target] then error(READ_ONLY, 0) end
    return write(target, ...)
  end
end

local globals = pick(_G, '_VERSION assert error gcinfo getmetatable ipairs rawequal select tonumber type unpack')
local environment, lookup = read_only(setmetatable(globals, STRICT))
globals._G = environment
globals.rawset = guarded(rawset)
globals.setmetatable = guarded(setmetatable)
function globals.rawget(source, key) return rawget(behind[source] or source, key) end
function globals.next(source, key) return next(behind[source] or source, key) end

function globals.pairs(source)
  if behind[source] then source = copy(behind[source]) end
  return pairs(source)
end

-- Errors.

local function with_plain_error(ok, ...)
  if ok then return ok, ... end
  local problem = ...
  if type(problem) == 'table' and type(rawget(problem, 'err')) == 'string' then
    return ok, rawget(problem, 'err')
  end
  return ok, problem
end

function globals.pcall(...) return with_plain_error(pcall(...)) end

local function with_handled_error(handler, ok, ...)
  if ok then return ok, ... end
  local handled, result = pcall(handler, (...))
  if handled then return false, result end
  return false, 'error in error handling'
end

-- The handler runs after the stack has unwound. Before that, it could not be killed.
function globals.xpcall(body, handler) return with_handled_error(handler, pcall(body)) end

-- The hook sees only Lua's instructions, so no loop or recursion may consist of C functions alone.

function globals.tostring(value)
  local metatable = type(value) == 'table' and native.metatable(value)
  local method = metatable and rawget(metatable, '__tostring')
  if method then return (method(value)) end
  return tostring(value)
end

local coroutines = pick(coroutine, 'resume running status yield')
for name, start in pairs(pick(coroutine, 'create wrap')) do
  coroutines[name] = function(body)
    if type(body) ~= 'function' then
      error("bad argument #1 to '" .. name .. "' (Lua function expected)", 2)
    end
    return start(function(...) return body(...) end)
  end
end

-- Loading code.

local function expect(value, kind, position, name)
  if type(value) == kind or (kind == 'string' and type(value) == 'number') then return value end
  local text = "bad argument #%d to '%s' (%s expected, got %s)"
  error(text:format(position, name, kind, type(value)), 3)
end

function globals.loadstring(source, name)
  expect(source, 'string', 1, 'loadstring')
  return native.load(source, expect(name or source, 'string', 2, 'loadstring'), environment)
end

function globals.load(reader, name)
  expect(reader, 'function', 1, 'load')
  expect(name or '', 'string', 2, 'load')
  local pieces = {}
  while true do
    local ok, piece = pcall(reader)
    if not ok then return nil, piece end
    if piece == nil or piece == '' then break end
    if type(piece) ~= 'string' then return nil, 'reader function must return a string' end
    pieces[#pieces + 1] = piece
  end
  return native.load(table.concat(pieces), name or '=(load)', environment)
end

-- The collector is shared, so a script may run it but not stop or tune it.
local TUNING = {stop = true, restart = true, setpause = true, setstepmul = true}
function globals.collectgarbage(option, size)
  if TUNING[option] then return 0 end
  return collectgarbage(option, size)
end

-- The libraries.

local maths = pick(math, [[abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge
  ldexp log log10 max min modf pi pow rad sin sinh sqrt tan tanh]])
maths.mod = math.fmod

local function whole(value, position, name)
  local number = tonumber(value)
  if not number then
    error(("bad argument #%d to '%s' (number expected, got %s)"):format(position, name, type(value)), 3)
  end
  return (math.modf(number))
end

function maths.random(...)
  local fraction, count = native.random(), select('#', ...)
  if count == 0 then return fraction end
  if count > 2 then error('wrong number of arguments', 2) end
  local low = count == 2 and whole((...), 1, 'random') or 1
  local high = whole(select(count, ...), count, 'random')
  if low > high then error('bad argument #' .. count .. " to 'random' (interval is empty)", 2) end
  return math.floor(fraction * (high - low + 1)) + low
end

function maths.randomseed(seed) native.seed(whole(seed, 1, 'randomseed')) end

local tables = pick(table, 'concat foreach foreachi getn maxn')
for name, write in pairs(pick(table, 'insert remove sort')) do tables[name] = guarded(write) end

local strings = pick(string, 'byte char find format gmatch gsub len lower match rep reverse sub upper')
strings.gfind = string.gmatch

local libraries = native.libraries
libraries.bit, libraries.coroutine, libraries.math = bit, coroutines, maths
libraries.os, libraries.string, libraries.table = pick(os, 'clock'), strings, tables
libraries.redis = native.api(native)
for name, library in pairs(libraries) do globals[name] = read_only(library) end
globals.server = globals.redis

local string_metatable = getmetatable('')
string_metatable.__index = strings
string_metatable.__metatable = read_only({__index = globals.string})

-- While a library loads, it sees only what it needs to register its functions.

local exports = {globals = globals, environment = environment, lookup = lookup, registered = false}
if native.is_eval then return exports end

local load_api = pick(libraries.redis, [[log LOG_DEBUG LOG_VERBOSE LOG_NOTICE LOG_WARNING
  REDIS_VERSION REDIS_VERSION_NUM]])
load_api.register_function = native.registration(native.flags, exports)
load_api = read_only(setmetatable(load_api, STRICT))
local load_globals = setmetatable({redis = load_api, server = load_api}, STRICT)

-- Returns the functions, or an error's text. The caller puts `lookup` and `registered` back.
function exports.load_library(code)
  lookup.__index, exports.registered = load_globals, {}
  local ok, problem = pcall(code)
  if ok then return exports.registered end
  return type(problem) == 'table' and problem.err:sub(#'ERR ' + 1) or problem
end

return exports
