-- `redis.register_function`. It adds to `state.registered`, which is a table while a library loads.

local FLAGS, state = ...

local function fail(text) error({err = 'ERR ' .. text}) end

local function text_or_fail(value, complaint)
  if type(value) ~= 'string' and type(value) ~= 'number' then fail(complaint) end
  return value .. ''
end

local function read_flags(names)
  if type(names) ~= 'table' then
    fail('flags argument to redis.register_function must be a table representing function flags')
  end
  local flags = 0
  for _, name in ipairs(names) do
    flags = bit.bor(flags, type(name) == 'string' and FLAGS[name:lower()] or fail('unknown flag given'))
  end
  return flags
end

local function from_named(arguments)
  if type(arguments) ~= 'table' then
    fail('calling redis.register_function with a single argument is only applicable to Lua table '
      .. '(representing named arguments).')
  end
  local entry = {flags = 0}
  for key, value in pairs(arguments) do
    key = text_or_fail(key, 'unknown argument given to redis.register_function'):lower()
    if key == 'function_name' or key == 'description' then
      value = text_or_fail(value, key .. ' argument given to redis.register_function must be a string')
    elseif key == 'flags' then
      value = read_flags(value)
    elseif key ~= 'callback' then
      fail('unknown argument given to redis.register_function')
    elseif type(value) ~= 'function' then
      fail('callback argument given to redis.register_function must be a function')
    end
    entry[key] = value
  end
  if not entry.function_name then fail('redis.register_function must get a function name argument') end
  if not entry.callback then fail('redis.register_function must get a callback argument') end
  return entry
end

local function from_positional(name, callback)
  name = text_or_fail(name, 'first argument to redis.register_function must be a string')
  if type(callback) ~= 'function' then
    fail('second argument to redis.register_function must be a function')
  end
  return {function_name = name, callback = callback, flags = 0}
end

local READERS = {from_named, from_positional}

return function(...)
  local registered = state.registered
    or fail('redis.register_function can only be called on FUNCTION LOAD command')
  local read = READERS[select('#', ...)] or fail('wrong number of arguments to redis.register_function')
  local entry = read(...)
  local name = entry.function_name
  if name == '' or name:find('[^%w_]') then
    fail('Library names can only contain letters, numbers, or underscores(_) and must be at least '
      .. 'one character long')
  end
  if registered[name] then fail('Function already exists in the library') end
  registered[name], registered[#registered + 1] = true, entry
end
