-- Long constructors and blocks are packed as they are parsed, which must not change their bytecode.
local stats = require("apolune").stats

local PADDING = (" "):rep(17000)

local function pick(choices) return choices[math.random(#choices)] end

local leaves = {"1", "300", "70000", "0.5", "nil", "true", "'s'", "a", "up", "known", "G", "...", "{}", "f()",
                "function() return a end"}
-- E is an expression, S a statement, and ~ a place for line breaks. Padding at @ starts the packing.
local expressions = {
  "E + E", "E .. E", "E < E", "E == E", "E and E", "E or E", "not E", "not (E or E)", "- E", "(E)", "G[E]", "a.b.c.d",
  "f(E, E)", "a:m(E)", "f{@E,~E}", "{@E, E; x = E,~[ E ] = E, E}", "{@1, E, E,}", "{@1, 2}", "{E,@E, E, ...}",
  "{@" .. ("1, "):rep(49) .. "E, k = E, E, f()}",
}
local statements = {
  "G = E", "a, up, G[E] = E, E", "f(E)", "a:m{@E, E, E}", "a.x =~E", "do local b = E; S end", "do@S; S; S; S end",
  "if E then@S; S; S else S end", "while E do@S; S; if E then break end S; S end", "repeat@S; S; S until E",
  "do@S; S; goto on; S; ::on:: S; S end", "for i = 1, 2 do@S; local b = E; S; S end",
}

local function expand(symbol, depth)
  local form
  if symbol == "E" then
    form = depth > 0 and pick(expressions) or pick(leaves)
  else
    form = statements[math.random(depth > 0 and #statements or 5)]
  end
  return (form:gsub("%f[%w][ES]%f[%W]", function(inner) return expand(inner, depth - math.random(2)) end))
end

math.randomseed(15)
local packed_count, compared_count = stats()["bytecode.packed"], 0
for _ = 1, 60 do
  local source = ("local up; local known <const> = 7; return function(a, ...) %s; return %s end")
    :format(expand("S", 3), expand("E", 3))
    :gsub("~", function() return ("\n"):rep(pick {0, 1, 200}) end)
  local short, fault = load((source:gsub("@", " ")), "=data")
  local long, long_fault = load((source:gsub("@", PADDING)), "=data")
  assert(fault == long_fault, source)
  if short then
    assert(string.dump(short) == string.dump(long), source)
    compared_count = compared_count + 1
  end
end
assert(compared_count > 40 and stats()["bytecode.packed"] > packed_count + 100)

do -- A chain of any length is packed without recursion.
  local list = load("local a = 1 return {" .. PADDING .. "0, a" .. ("+a"):rep(50000) .. ", 0}")()
  assert(list[2] == 50001)
end

-- A flush would make the bytecode anew, and a compile server's client holds the script for a while.
local options = os.getenv "APOLUNE_OPTIONS" or ""
if not (options:find "flush" or options:find "jit%-server") then
  -- The feedback of a function that is too long to compile goes as it first runs, and only then.
  local garbage = "local s = ('x'):rep(1e5) for i = 1, 200 do t.x = s .. i end"
  local run = load("local t = {" .. ("1,"):rep(270000) .. "} " .. garbage .. " return #t")
  for _, gives_back in ipairs {true, false} do
    local before = stats()["bytecode.spent_bytes"]
    assert(run() == 270000)
    assert(stats()["bytecode.spent_bytes"] > before == gives_back)
  end
end

do -- Any isolate may be running a shared function, though only its zone has a count on the script.
  local apolune = require "apolune"
  local garbage = "local s = ('x'):rep(1e5) for i = 1, 200 do t.x = s .. i end"
  local source = "return function() local t = {" .. ("2,"):rep(270000) .. "} " .. garbage .. " return #t end"
  local shared = apolune.publish("long", {run = load(source, "=shared")()})
  collectgarbage()
  collectgarbage()
  local before = stats()["bytecode.spent_bytes"]
  assert(shared.run() == 270000)
  assert(stats()["bytecode.spent_bytes"] == before)
end
