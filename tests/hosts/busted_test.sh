#!/bin/bash
# Busted runs a suite, and tells its successes from its failures.
source ../support/shell.sh

cat >queue_spec.lua <<'LUA'
describe("a queue", function()
  local queue
  before_each(function() queue = { "a" } end)
  for n = 1, 20 do
    it("keeps its order with " .. n, function()
      table.insert(queue, n)
      assert.are.same({ "a", n }, queue)
    end)
  end
  it("is watched by a spy", function()
    local watcher = spy.new(table.remove)
    assert.are.equal("a", watcher(queue))
    assert.spy(watcher).was.called(1)
  end)
  it("raises", function() assert.has_error(function() error("empty") end, "empty") end)
  it("fails on purpose #wrong", function() assert.are.same({}, queue) end)
end)
LUA
"$APOLUNE" --stats /usr/bin/busted --exclude-tags=wrong queue_spec.lua >report 2>stats ||
  fail "$(cat report stats)"
mentions "22 successes / 0 failures / 0 errors" cat report
ran_on_apolune stats

if "$APOLUNE" /usr/bin/busted queue_spec.lua >report; then fail "a failure went unnoticed"; fi
mentions "22 successes / 1 failure / 0 errors" cat report
mentions "queue_spec.lua:16:" cat report
