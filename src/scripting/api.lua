-- The `redis` table.

local native = ...
local major, minor, patch = native.version:match('(%d+)%.(%d+)%.(%d+)')

local redis = {
  call = native.call,
  pcall = native.pcall,
  acl_check_cmd = native.check,
  REDIS_VERSION = native.version,
  REDIS_VERSION_NUM = major * 65536 + minor * 256 + patch,
  LOG_DEBUG = 0, LOG_VERBOSE = 1, LOG_NOTICE = 2, LOG_WARNING = 3,
  REPL_NONE = 0, REPL_AOF = 1, REPL_SLAVE = 2, REPL_REPLICA = 2, REPL_ALL = 3,
}

local function fail(text) error({err = 'ERR ' .. text}) end

local function as_text(value)
  if type(value) == 'string' or type(value) == 'number' then return value .. '' end
end

local function as_integer(value) return (math.modf(tonumber(value) or 0)) end

local function of_one_string(make)
  return function(...)
    if select('#', ...) == 1 and type((...)) == 'string' then return make(...) end
    return {err = 'ERR wrong number or type of arguments'}
  end
end

redis.status_reply = of_one_string(function(text) return {ok = text} end)

-- The first word is the error's code, unless it is the only one.
redis.error_reply = of_one_string(function(text)
  local first, last = text:byte(1) == 45 and 2 or 1, #text
  while last >= first and (text:byte(last) == 10 or text:byte(last) == 13) do last = last - 1 end
  text = text:sub(first, last)
  return {err = text:find(' ', 1, true) and text or 'ERR ' .. text}
end)

function redis.sha1hex(...)
  if select('#', ...) ~= 1 then fail('wrong number of arguments') end
  return native.sha1hex(as_text(...) or '')
end

function redis.log(...)
  local count, arguments, words = select('#', ...), {...}, {}
  if count < 2 then fail('redis.log() requires two arguments or more.') end
  if not tonumber(arguments[1]) then fail('First argument must be a number (log level).') end
  local level = as_integer(arguments[1])
  if not (level >= 0 and level <= 3) then fail('Invalid log level.') end
  for index = 2, count do words[#words + 1] = as_text(arguments[index]) end
  native.log(level, table.concat(words, ' '))
end

function redis.setresp(...)
  if select('#', ...) ~= 1 then fail('redis.setresp() requires one argument.') end
  local version = as_integer(...)
  if version ~= 2 and version ~= 3 then fail('RESP version must be 2 or 3.') end
  native.set_protocol(version)
end

function redis.set_repl(...)
  if select('#', ...) ~= 1 then fail('redis.set_repl() requires one argument.') end
  local targets = as_integer(...)
  if not (targets >= 0 and targets <= 3) then
    fail('Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.')
  end
  native.set_logging(targets % 2 == 1, targets >= 2)
end

if native.is_eval then
  -- Effects are always what is propagated, and no debugger is ever attached.
  function redis.replicate_commands() return true end
  function redis.breakpoint() return false end
  function redis.debug() end
end

return redis
