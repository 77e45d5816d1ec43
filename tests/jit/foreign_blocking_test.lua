-- A C function that machine code has called may block. A patch does not wait for it, and the code
-- does not go on with what it knew before.
local apolune = require "apolune"
local ffi = require "apolune.ffi"
local jit = require "support.jit"

-- No pipe holds this much, so the writer is in C from when its first byte is read until its last is.
local SIZE = 1 << 22

ffi.cdef "int pipe(int *); long read(int, void *, size_t); int close(int);"
local pipe, bytes = ffi.new "int[2]", ffi.new("char[?]", SIZE)
assert(ffi.C.pipe(pipe) == 0)
local published = apolune.publish("blocking", {version = 1})

local writer = apolune.spawn(function(descriptor, size)
  local own_apolune, own_ffi = require "apolune", require "apolune.ffi"
  own_ffi.cdef "long write(int, const void *, size_t);"
  local write, zeros, shared = own_ffi.C.write, own_ffi.new("char[?]", size), own_apolune.shared "blocking"
  local function send(count)
    local before = shared.version
    return write(descriptor, zeros, count), before, shared.version
  end
  for _ = 1, 50 do assert(send(0) == 0) end
  local stats = own_apolune.stats
  local exits = stats()["jit.deopts"]
  local sent, before, after = send(size)
  return sent, before, after, stats()["jit.deopts"] - exits
end, pipe[1], SIZE)

local left = SIZE - ffi.C.read(pipe[0], bytes, 1)
apolune.patch(published, {version = 2})
while left > 0 do left = left - ffi.C.read(pipe[0], bytes, left) end
local succeeded, sent, before, after, exits = writer:join()
assert(succeeded and sent == SIZE and before == 1 and after == 2, sent)
assert(exits > 0 or not jit.keeps_code or jit.forces_exits, "the call was not made by machine code")
ffi.C.close(pipe[0])
ffi.C.close(pipe[1])
