-- The coroutine library. What coroutines do in the language is in language/coroutines_test.lua.
local expect = require "support.expect"
local results = expect.results
local create, resume, status, yield = coroutine.create, coroutine.resume, coroutine.status, coroutine.yield

local main, is_main = coroutine.running()
results(is_main, coroutine.isyieldable(), status(main))(true, false, "running")

local outer
outer = create(function(...)
  results(coroutine.running())(outer, false)
  results(coroutine.isyieldable(), coroutine.isyieldable(main), status(main))(true, false, "normal")
  results(resume(outer))(false, "cannot resume non-suspended coroutine")
  -- tests/lua55/closing_itself_test.lua has what this does in 5.5.
  if expect.by_version(true, false) then expect.error("cannot close a running coroutine", coroutine.close, outer) end
  expect.error("cannot close a normal coroutine", coroutine.close, main)
  return yield(...)
end)
results(status(outer), coroutine.isyieldable(outer))("suspended", true)
results(resume(outer, 1, nil))(true, 1, nil)
results(status(outer))("suspended")
results(resume(outer, "last"))(true, "last")
results(status(outer), resume(outer))("dead", false, "cannot resume dead coroutine")
results(coroutine.close(outer))(true)

local failed = create(error)
results(resume(failed, outer))(false, outer)
results(status(failed), coroutine.close(failed))("dead", false, outer)
results(coroutine.close(failed))(true)

local closing = create(function()
  local _ <close> = setmetatable({}, { __close = function() error("while closing", 0) end })
  yield()
end)
resume(closing)
results(coroutine.close(closing))(false, "while closing")
results(status(closing))("dead")

local unstarted = create(print)
results(coroutine.close(unstarted), status(unstarted))(true, "dead")

local echo = coroutine.wrap(yield)
results(echo(1, 2))(1, 2)
results(echo(3))(3)
expect.error("cannot resume dead coroutine", echo)

expect.error("attempt to yield from outside a coroutine", yield)
expect.error("(function expected, got table)", create, {})
for _, name in ipairs { "resume", "status", "close", "isyieldable" } do
  expect.error("(thread expected, got nil)", coroutine[name], nil)
end
