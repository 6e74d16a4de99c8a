-- Keeps LuaJIT's interpreter in the helpers that it calls, and in its entry points for C.
local function round(count)
  local sum = 0
  for i = 1, count do
    sum = (sum + i % 7 + math.floor(i / 5) + math.ceil(i / 9)) % 65521
  end
  return sum
end

local function sort(count)
  local list = {}
  for i = 1, count do list[i] = i * 31 % count end
  table.sort(list, function(left, right) return left > right end)
end

while os.clock() < tonumber(arg[1]) do
  round(2000)
  sort(40)
  coroutine.wrap(round)(100)
end
