-- The other tests here mean something only if a wrong claim or a crash makes one fail.
local function run(claim)
  local path = os.tmpname()
  assert(assert(io.open(path, "w")):write('local ir = require "support.ir"\n', claim)):close()
  local child = io.popen(("'%s' '%s' 2>&1"):format(os.getenv "APOLUNE", path))
  local output, has_passed = child:read "a", child:close()
  os.remove(path)
  return has_passed, output
end

local code = "ir.of(function(x) return x + 1 end, 1)"
assert(run(code .. ":has 'ADD':lacks 'FLOAT_ADD'"))
for claim, complaint in pairs {
  [code .. ":has 'FLOAT_ADD'"] = "no FLOAT_ADD",
  [code .. ":lacks 'ADD'"] = "unwanted ADD",
  [code .. ":count('ADD', 2)"] = "1 of ADD, not 2",
  [code .. ":has_in_order('ADD', 'ENTER')"] = "no ENTER in its place",
  [code .. ":lacks 'MISSPELT_NAME'"] = "no such name",
  [code .. ".loop:lacks 'GUARD'"] = "no such block",
  ["ir.of(function() os.time() end):calls_nothing()"] = "unwanted CALL_C",
  ["error 'stopped early'"] = "stopped early",
} do
  local has_passed, output = run(claim)
  assert(not has_passed and output:find(complaint, 1, true), claim)
end
