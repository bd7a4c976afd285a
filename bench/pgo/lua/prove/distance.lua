-- Edit distances between made-up words: rows of numbers, calls into the libraries.
local WORDS = 85

local words, seed = {}, 17
for i = 1, WORDS do
  local letters = {}
  for k = 1, 8 + i % 13 do
    seed = seed * 75 % 65537
    letters[k] = string.char(97 + seed % 9)
  end
  words[i] = table.concat(letters)
end

local function distance(a, b)
  local above, row = {}, {}
  for k = 0, #b do above[k] = k end
  for i = 1, #a do
    row[0] = i
    local letter = a:byte(i)
    for k = 1, #b do
      local swap = above[k - 1] + (letter == b:byte(k) and 0 or 1)
      row[k] = math.min(swap, above[k] + 1, row[k - 1] + 1)
    end
    above, row = row, above
  end
  return above[#b]
end

local sum = 0
for i = 1, WORDS do
  for k = 1, i - 1 do sum = sum + distance(words[i], words[k]) end
end
print("distance " .. sum)
