-- Lazy streams of Collatz lengths: closures, coroutines, variable arguments.
local STARTS = 16000

local function range(last)
  return coroutine.wrap(function()
    for i = 1, last do coroutine.yield(i) end
  end)
end

local function map(source, change)
  return function()
    local value = source()
    return value and change(value)
  end
end

local function compose(first, ...)
  if select("#", ...) == 0 then return first end
  local rest = compose(...)
  return function(value) return rest(first(value)) end
end

local function steps(n)
  local count = 0
  while n > 1 do
    n = n % 2 == 0 and n / 2 or 3 * n + 1
    count = count + 1
  end
  return count
end

local sum = 0
for value in map(range(STARTS), compose(steps, math.sqrt, math.ceil)) do sum = sum + value end
print("streams " .. sum)
