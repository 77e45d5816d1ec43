-- The os library.
local expect = require "support.expect"
local results = expect.results

-- Dates
results(os.date("!%Y-%m-%d %H:%M:%S %%\0%Ey%Od", 86400 * 365), os.date("", 0))("1971-01-01 00:00:00 %\0007101", "")
local date = os.date("!*t", 951782400 + 3661)
results(date.year, date.month, date.day, date.hour, date.min, date.sec, date.wday, date.yday, date.isdst)(
  2000, 2, 29, 1, 1, 1, 3, 60, false)
for _, format in ipairs { "%", "%Ea", "%E", "%9", "%O" } do
  expect.error("(invalid conversion specifier '" .. format .. "')", os.date, format)
end
expect.error("date result cannot be represented", os.date, "%Y", 1 << 60)

math.randomseed(54)
for _ = 1, 50 do
  local moment = math.random(0, 1 << 32)
  results(os.time(os.date("*t", moment)))(moment)
end
date = { year = 2001, month = 14, day = "0", sec = -1 }
os.time(date)
results(date.year, date.month, date.day, date.hour, date.min, date.sec, date.yday)(2002, 1, 31, 11, 59, 59, 31)
expect.error("field 'day' missing in date table", os.time, { year = 2000, month = 1 })
expect.error("field 'month' is not an integer", os.time, { year = 2000, month = 1.5 })
expect.error("field 'year' is out-of-bound", os.time, { year = math.mininteger })
results(os.difftime(10, 4), math.type(os.time()), math.type(os.clock()))(6.0, "integer", "float")

-- Files
local path = os.tmpname()
results(os.rename(path, path .. ".moved"), os.remove(path .. ".moved"))(true, true)
results(os.remove(path))(nil, path .. ": No such file or directory", 2)
results(os.rename(path, path))(nil, "No such file or directory", 2)

-- The process
results(type(os.getenv "APOLUNE"), os.getenv "no such variable")("string", nil)
results(os.setlocale(), os.setlocale("C", "time"))("C", "C")
results(os.setlocale "no such locale")(expect.is_musl and "no such locale" or nil)
expect.error("(invalid option 'colour')", os.setlocale, nil, "colour")
results(os.execute())(true)
results(os.execute "exit 0")(true, "exit", 0)
results(os.execute "exit 7")(nil, "exit", 7)
results(os.execute "kill -TERM $$")(nil, "signal", 15)

local pending = "local _ <close> = setmetatable({}, { __close = function() print 'closed' end }) "
results(expect.output(pending .. "io.write 'buffered' os.exit(5)"))("buffered", 5)
results(expect.output(pending .. "coroutine.wrap(os.exit)(false, true)"))("closed\n", 1)
results(expect.output "os.exit(true)")("")

do -- The conversions that are written without strftime() agree with it, which "%E" and "%O" reach.
  math.randomseed(16)
  for _ = 1, 300 do
    local moment = math.random(-(1 << 36), 1 << 38)
    assert(os.date("!%Y-%m-%d %H:%M:%S%%", moment) == os.date("!%EY-%Om-%Od %OH:%OM:%OS%%", moment))
  end
end
