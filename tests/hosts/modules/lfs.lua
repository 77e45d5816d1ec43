-- Walks a folder, and locks a file that our io library opened.
local lfs = require "lfs"

assert(lfs.mkdir("folder"))
for size = 1, 50 do
  local file <close> = assert(io.open("folder/" .. size, "w"))
  assert(lfs.lock(file, "w"))
  file:write(("x"):rep(size))
end

local total = 0
for name in lfs.dir("folder") do
  local attributes = lfs.attributes("folder/" .. name)
  if attributes.mode == "file" then
    total = total + attributes.size
    assert(os.remove("folder/" .. name))
  end
end
assert(total == 1275 and lfs.rmdir("folder"))
