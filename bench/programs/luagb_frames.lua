-- LuaGB emulates a Game Boy running a generated cartridge: video, sound and a long mix of instructions.
local C = require "common"
if _VERSION ~= "Lua 5.1" then -- the emulator asks for LuaJIT's bit library
  package.preload.bit = load [[return {
    band = function(a, b) return a & b end, bor = function(a, b) return a | b end,
    bxor = function(a, b) return a ~ b end, bnot = function(a) return ~a end,
    lshift = function(a, n) return a << n end, rshift = function(a, n) return (a & 0xffffffff) >> n end }]]
end
local rand, rom, pc = C.rng(11), {}, 0x100
for i = 0, 0x7fff do rom[i] = i >= 0x4000 and rand(256) - 1 or 0 end
local function emit(...) for _, byte in ipairs { ... } do rom[pc], pc = byte, pc + 1 end end
local function address(op, a) emit(op, a % 256, math.floor(a / 256)) end
local function port(n, value) emit(0x3e, value, 0xe0, n) end
address(0xc3, 0x150)
pc = 0x150
emit(0xf3) address(0x31, 0xdff0) port(0x40, 0)
address(0x21, 0x8000) address(0x11, 0x4000) address(0x01, 0x2000) -- copy noise to video memory
emit(0x1a, 0x22, 0x13, 0x0b, 0x78, 0xb1, 0x20, 0xf8)
port(0x47, 0xe4) port(0x40, 0x93) port(0x26, 0x80) port(0x25, 0xff) port(0x12, 0xf0) port(0x14, 0x86)
local top = pc
for _ = 1, 150 do
  address(0x21, 0xc000 + rand(0xf00))
  for _ = 1, 12 do
    local kind, register = rand(10), ({ 0, 1, 2, 3, 7 })[rand(5)]
    if kind <= 3 then emit(0x40 + register * 8 + rand(8) - 1)
    elseif kind <= 5 then emit(0x7f + rand(64))
    elseif kind == 6 then emit(0x04 + register * 8 + rand(2) - 1, 0x77)
    elseif kind == 7 then emit(0xcb, (rand(32) - 1) * 8 + register)
    elseif kind == 8 then emit(0x06, rand(6), 0x86, 0x05, 0x20, 0xfc)
    elseif kind == 9 then address(0xcd, 0x3f00)
    else emit(0xc6 + (rand(8) - 1) * 8, rand(255), 0x38, 1, 0x2f) end
  end
end
emit(0xe0, 0x43) address(0xc3, top)
pc = 0x3f00
emit(0xc5, 0x07, 0xa8, 0xc1, 0xc9)
local bytes = {}
for i = 0, 0x7fff do bytes[i + 1] = string.char(rom[i]) end

local loud = print
print = function() end -- luacheck: ignore
local gameboy = require("gameboy").new {}
gameboy.cartridge.load(table.concat(bytes), #bytes)
gameboy:reset()
local frames, sum = C.rounds(36), 0
for frame = 1, frames do
  gameboy:run_until_vblank()
  local row = gameboy.graphics.game_screen[frame % 144]
  for x = 0, 159 do sum = (sum * 31 + row[x][1]) % 1000000007 end
end
print = loud -- luacheck: ignore
C.report("luagb_frames", gameboy.timers.system_clock, sum + gameboy.processor.registers.a)
