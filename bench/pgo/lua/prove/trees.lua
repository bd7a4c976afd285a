-- Fills and walks unbalanced search trees: allocation, field access, the collector.
local KEYS, ROUNDS = 6000, 14

local function insert(node, key)
  if not node then return { key = key, copies = 1 } end
  if key < node.key then
    node.left = insert(node.left, key)
  elseif key > node.key then
    node.right = insert(node.right, key)
  else
    node.copies = node.copies + 1
  end
  return node
end

local function weigh(node, depth)
  if not node then return 0 end
  return depth * node.copies + weigh(node.left, depth + 1) + weigh(node.right, depth + 1)
end

local key, sum = 1, 0
for _ = 1, ROUNDS do
  local root
  for _ = 1, KEYS do
    key = (key * 1103 + 12345) % 65521
    root = insert(root, key)
  end
  sum = sum + weigh(root, 1)
end
print("trees " .. sum)
