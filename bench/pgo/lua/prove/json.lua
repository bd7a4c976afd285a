-- Writes nested records as JSON and parses them back: substrings, searches, dispatch on types.
local RECORDS, ROUNDS = 400, 12

local function encode(value, out)
  local kind = type(value)
  if kind == "string" then
    out[#out + 1] = '"' .. value .. '"'
  elseif kind ~= "table" then
    out[#out + 1] = tostring(value)
  elseif #value > 0 then
    for i, item in ipairs(value) do
      out[#out + 1] = i == 1 and "[" or ","
      encode(item, out)
    end
    out[#out + 1] = "]"
  else
    local lead = "{"
    for key, item in pairs(value) do
      out[#out + 1] = lead .. '"' .. key .. '":'
      encode(item, out)
      lead = ","
    end
    out[#out + 1] = "}"
  end
  return out
end

local function decode(text, at)
  local first = text:sub(at, at)
  if first == '"' then
    local last = text:find('"', at + 1, true)
    return text:sub(at + 1, last - 1), last + 1
  elseif first == "[" or first == "{" then
    local result = {}
    repeat
      local key = #result + 1
      if first == "{" then key, at = decode(text, at + 1) end
      result[key], at = decode(text, at + 1)
    until text:sub(at, at) ~= ","
    return result, at + 1
  end
  local word = text:match("^[%w.]+", at)
  return tonumber(word) or word == "true", at + #word
end

local records = {}
for i = 1, RECORDS do
  records[i] = { id = i, name = "item" .. i * 37, stocked = i % 3 == 0,
    tags = { "a" .. i % 7, "b" .. i % 11 }, size = { width = i / 4, height = i % 19 } }
end

local sum = 0
for _ = 1, ROUNDS do
  local text = table.concat(encode(records, {}))
  records = decode(text, 1)
  for _, record in ipairs(records) do sum = sum + record.id + record.size.width + #record.name end
  sum = sum + #text
end
print("json " .. sum)
