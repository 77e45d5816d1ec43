-- Passing values, states, and what a yield can cross.
local expect = require "support.expect"
local results = expect.results
local create, resume, yield, wrap = coroutine.create, coroutine.resume, coroutine.yield, coroutine.wrap

do
  local thread = create(function(...) return "end", yield(yield(...)) end)
  assert(coroutine.status(thread) == "suspended")
  results(resume(thread, 1, nil))(true, 1, nil)
  results(resume(thread))(true)
  results(resume(thread, nil, 2))(true, "end", nil, 2)
  assert(coroutine.status(thread) == "dead")
  results(resume(thread))(false, "cannot resume dead coroutine")
  assert(select("#", wrap(function(...) yield(...) end)(table.unpack({}, 1, 1000))) == 1000)
end

do
  local main, is_main = coroutine.running()
  assert(is_main and not coroutine.isyieldable())
  local outer
  outer = create(function()
    results(coroutine.running())(outer, false)
    results(resume(outer))(false, "cannot resume non-suspended coroutine")
    -- tests/lua55/closing_itself_test.lua has what this does in 5.5.
    if expect.by_version(true, false) then expect.error("cannot close a running coroutine", coroutine.close, outer) end
    return wrap(function() return coroutine.status(outer), coroutine.status(main) end)()
  end)
  results(resume(outer))(true, "normal", "normal")
  expect.error("attempt to yield from outside a coroutine", yield)
end

do -- The body may be a C function, even one that changes the flow of control.
  local echo = wrap(yield)
  results(echo(1, 2))(1, 2)
  results(echo(3))(3)
  local protected = wrap(pcall)
  results(protected(pcall, yield, 1))(1)
  results(protected(2))(true, true, 2)
  results(wrap(resume)(create(math.max), 1, 2))(true, 2)
end

do -- An error after a yield still finds its pcall and its handler.
  local step = wrap(function()
    return xpcall(function() error(yield("in"), 0) end, function(text) return text .. "!" end)
  end)
  assert(step() == "in")
  results(step("late"))(false, "late!")
end

do -- An iterator can yield.
  local step = wrap(function()
    local sum = 0
    for item in yield, "state" do sum = sum + item end
    return sum
  end)
  results(step())("state", nil)
  results(step(4))("state", 4)
  step(5)
  assert(step() == 9)
end

-- A C function without a continuation stops a yield, but not a whole coroutine inside it.
wrap(function()
  expect.error("attempt to yield across a C-call boundary", table.sort, {1, 2}, yield)
  assert(("ab"):gsub(".", function(letter)
    assert(not coroutine.isyieldable() and not pcall(yield))
    return wrap(function() yield(letter:upper()) end)()
  end) == "AB")
  assert(coroutine.isyieldable())
end)()

do -- One with a continuation lets it pass.
  local step = wrap(function()
    for _, item in pairs(setmetatable({}, {__pairs = function() return next, {yield()} end})) do
      return item
    end
  end)
  step()
  assert(step("late") == "late")
end

do -- A failed coroutine keeps its frames.
  local problem = {}
  local thread = create(function(argument) error(problem, argument) end)
  results(resume(thread, 1))(false, problem)
  results(debug.getlocal(thread, 1, 1))("argument", 1)
  results(resume(thread))(false, "cannot resume dead coroutine")
  results(pcall(load("local f = ...\nf()", "=caller"), wrap(load("error('why')", "=body"))))(
    false, "caller:2: body:1: why")
end

-- The first coroutine that a callback from C resumes can be collected before the callback is done.
do
  local caught
  string.gsub("x", "x", function()
    local all = {}
    for i = 1, 50 do all[i] = coroutine.wrap(function() end) end
    all[25]()
    all = nil
    collectgarbage()
    local filler = {}
    for i = 1, 400 do filler[i] = ("\255"):rep(100 + i % 100) end
    caught = select(2, pcall(error, "caught"))
  end)
  assert(caught == "caught")
end
