-- Luassert, as a test suite uses it: deep comparisons, matchers, spies, stubs and failure messages.
local C = require "common"
local check, spy = require "luassert", require "luassert.spy"
local stub, match = require "luassert.stub", require "luassert.match"
local rows, twins, passed, failed = C.records(100), C.records(100), 0, 0
for _ = 1, C.rounds(30) do
  for i, r in ipairs(rows) do
    local snapshot = check:snapshot()
    check.are.same(r, twins[i])
    check.are_not.equal(r, twins[i])
    check.is_string(r.name)
    check.is.near(r.score, twins[i].score, 0.01)
    check.matches("^user%d+@", r.email)
    check.has_error(function() error("no " .. i, 0) end, "no " .. i)
    local service = { save = function(row) return row.id end, mail = print }
    spy.on(service, "save")
    stub(service, "mail").returns(true)
    service.mail(r.email, service.save(r))
    check.spy(service.save).was.called_with(match.is_table())
    check.stub(service.mail).was.called_with(r.email, match.is_number())
    if not pcall(check.are.same, r.address, rows[i % 100 + 1].address) then failed = failed + 1 end
    snapshot:revert()
    passed = passed + 8
  end
end
C.report("luassert_specs", passed, failed)
