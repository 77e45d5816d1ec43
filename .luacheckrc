std = "lua54"
max_line_length = 120
codes = true
-- The last two have syntax of Lua 5.5, which luacheck does not know.
exclude_files = { "build*/", "tests/lua55/language/", "tests/lua55/ir/" }

-- The drivers also run on LuaJIT.
files["bench"] = { std = "max" }

-- Tests do on purpose what a linter warns of: they set and read stray globals, replace built-ins
-- (1xx), leave variables and values unused (2xx, 3xx), shadow names (4xx) and hold dead code (5xx).
-- Reading a global that the file never sets is still reported.
files["tests"] = {
  allow_defined = true,
  ignore = { "12.", "13.", "14.", "2..", "3..", "4..", "5.." },
}

-- Their expected output holds line numbers.
files["tests/cases"] = { max_line_length = false }
