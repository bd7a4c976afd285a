-- Counts the ways to place queens on a board: recursion, loops, flags in tables.
local SIZE, ROUNDS = 9, 6

local function place(row, columns, rising, falling)
  if row > SIZE then return 1 end
  local ways = 0
  for column = 1, SIZE do
    local up, down = row + column, row - column + SIZE
    if not (columns[column] or rising[up] or falling[down]) then
      columns[column], rising[up], falling[down] = true, true, true
      ways = ways + place(row + 1, columns, rising, falling)
      columns[column], rising[up], falling[down] = false, false, false
    end
  end
  return ways
end

local ways = 0
for _ = 1, ROUNDS do ways = ways + place(1, {}, {}, {}) end
print("queens " .. ways)
