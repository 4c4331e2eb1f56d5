-- A codec may refuse its input. A first round trip may lose precision or depth, but no later one.

local function same(one, other)
  if type(one) ~= 'table' or type(other) ~= 'table' then
    return one == other or (one ~= one and other ~= other)
  end
  -- A table as a key cannot be looked up in a copy.
  for key, held in pairs(one) do
    if type(key) ~= 'table' and not same(held, other[key]) then return false end
  end
  for key in pairs(other) do
    if type(key) ~= 'table' and one[key] == nil then return false end
  end
  return true
end

local function settles(decode, encode, input)
  local accepted, encoded = pcall(function() return encode((decode(input))) end)
  if not accepted then return end
  local decoded, value = pcall(decode, encoded)
  if decoded then
    assert(same(value, (decode(encode(value)))), 'a round trip changed the value')
  else
    -- As in Redis, cmsgpack packs a table that is too deep as nil, even if it is a key.
    assert(value:find('table index is nil', 1, true), value)
  end
end

redis.register_function('json', function(_, args)
  settles(cjson.decode, cjson.encode, args[1])
  assert(cjson.decode(cjson.encode(args[1])) == args[1], 'a string changed')
end)

redis.register_function('msgpack', function(_, args)
  local input = args[1]
  settles(cmsgpack.unpack, cmsgpack.pack, input)
  pcall(cmsgpack.unpack_one, input, input:byte(-1))
  pcall(cmsgpack.unpack_limit, input, input:byte(-2), input:byte(-1))
  pcall(function() cjson.encode((cmsgpack.unpack(input))) end)
end)

-- The input is a format, a bar and the packed bytes.
redis.register_function('struct', function(_, args)
  local format, bytes = args[1]:match('^([^|]*)|?(.*)$')
  pcall(struct.size, format)
  pcall(struct.unpack, format, bytes, tonumber(bytes) or bytes:byte(-1))
  pcall(function() struct.pack(format, struct.unpack(format, bytes)) end)
  pcall(function() struct.pack(format, cmsgpack.unpack(bytes)) end)
end)
