-- What publish() copies, keeps and refuses.
local apolune = require "apolune"
local expect = require "support.expect"
local publish, shared = apolune.publish, apolune.shared

do -- Every kind of key and value arrives, and the original is independent.
  local long, key = ("x"):rep(100), {}
  local original = { 1, 2.5, nil, "four", [10] = "ten", [-1] = false, [0.5] = true, [true] = print,
                     [long] = long, [key] = key, ["made " .. #long] = "at run time" }
  local copy = publish("kinds", original)
  original[1] = "changed"
  assert(copy ~= original and shared "kinds" == copy and shared "unknown" == nil)
  expect.results(table.unpack(copy, 1, 4))(1, 2.5, nil, "four")
  expect.results(copy[10], copy[-1], copy[0.5], copy[true], copy[long])("ten", false, true, print, long)
  assert(copy["made 100"] == "at run time" and copy[key] == nil)
  local count = 0
  for k, v in pairs(copy) do
    count = count + 1
    assert(type(k) ~= "table" or k == v)
  end
  assert(count == 10)
end

do -- Cycles, identities and metatables are kept.
  local meta = { __len = function() return 7 end, __call = function(self) return self.name end }
  local part = {}
  local tree = setmetatable({ name = "tree", left = part, right = part }, meta)
  tree.self, part.parent = tree, tree
  local copy = publish("cycles", tree)
  assert(copy.self == copy and copy.left == copy.right and copy.left.parent == copy)
  assert(#copy == 7 and copy() == "tree" and getmetatable(copy) ~= meta)
end

do -- The libraries read it as they do any table.
  local list = publish("list", { "a", "b", "c", nil, nil })
  assert(#list == 3 and rawlen(list) == 3 and table.concat(list, ",") == "a,b,c")
  expect.results(table.unpack(table.move(list, 2, 3, 1, {})))("b", "c")
  assert(("ab"):gsub(".", publish("map", { a = "A" })) == "Ab")
end

do -- Depth costs no C stack.
  local list
  for i = 1, 20000 do list = { next = list, number = i } end
  local length = 0
  list = publish("deep", list)
  while list do list, length = list.next, length + 1 end
  assert(length == 20000)
  publish("deep", nil)
end

do -- A new tree replaces the old one, whose holders keep their view.
  local old = publish("versions", { limits = { rate = 1 } })
  local new = publish("versions", { limits = old.limits, extra = true })
  apolune.patch(new.limits, { rate = 2 })
  collectgarbage()
  assert(shared "versions" == new and old.limits.rate == 1 and old.extra == nil)
  assert(publish("versions", nil) == nil and shared "versions" == nil and new.limits.rate == 2)
end

do -- What is shared under another name is referred to, and outlives that name.
  local user = publish("user", { base = publish("base", { text = ("y"):rep(50) }) })
  assert(user.base == shared "base")
  publish("base", nil)
  collectgarbage()
  assert(user.base.text == ("y"):rep(50))
end

do -- A refusal gives the path, and publishes nothing.
  local before = publish("config", {})
  local function refused(text, value) expect.error("cannot share: " .. text, publish, "config", value) end
  refused("config.db.handle is a userdata", { db = { handle = io.stdout } })
  refused('config[2]["a b"][0.5][true] is a thread', { 1, { ["a b"] = { [0.5] = { [true] = coroutine.running() } } } })
  refused("config.<key> is a userdata", { [io.stdout] = 1 })
  refused("config.<metatable>.next is a C function with upvalues", setmetatable({}, { next = ("x"):gmatch "." }))
  refused("config.env is the table of globals", { env = _G })
  local file = io.stdout
  refused("config.log.<upvalue file> is a userdata", { log = function() return file end })
  local deep = { io.stdout }
  for _ = 1, 99 do deep = { deep } end
  refused("config.<88 more>" .. ("[1]"):rep(12) .. " is a userdata", deep)
  assert(shared "config" == before)
  expect.error("nil or table expected", publish, "config", 1)
  expect.error("nil or table expected", publish, "config")
  expect.error("name has a zero byte", shared, "a\0b")
end
