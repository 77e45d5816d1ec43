-- Each syntax error has the line and the words that PUC Lua 5.4.8 or 5.5.0 gives it.
local expect = require "support.expect"

local cases = {
  { "x = = 1", "1: unexpected symbol near '='" },
  { "x = 1 +", "1: unexpected symbol near <eof>" },
  { "f(", "1: unexpected symbol near <eof>" },
  { "f(1,\n2", "2: ')' expected (to close '(' at line 1) near <eof>" },
  { "t = {1, 2\n\n", "3: '}' expected (to close '{' at line 1) near <eof>" },
  { "if x then\n", "2: 'end' expected (to close 'if' at line 1) near <eof>" },
  { "while x do\nelse", "2: 'end' expected (to close 'while' at line 1) near 'else'" },
  { "for i do end", "1: '=' or 'in' expected near 'do'" },
  { "for i = 1 do end", "1: ',' expected near 'do'" },
  { "for a, b = 1, 2 do end", "1: 'in' expected near '='" },
  { "repeat x = 1", "1: 'until' expected near <eof>" },
  { "local 1", "1: <name> expected near '1'" },
  { "local function f(a, 1) end", "1: <name> or '...' expected near '1'" },
  { "local function f(..., a) end", "1: ')' expected near ','" },
  { "function a.b:c.d() end", "1: '(' expected near '.'" },
  { "x.y", "1: syntax error near <eof>" },
  { "a, f() = 1", "1: syntax error near '='" },
  { "(a) = 1", "1: syntax error near '='" },
  { "a:b", "1: function arguments expected near <eof>" },
  { "return 1 x = 2", "1: <eof> expected near 'x'" },
  { "x = }", "1: unexpected symbol near '}'" },
  { "x = \1", "1: unexpected symbol near '<\\1>'" },
  { "x = 1 'text'", "1: unexpected symbol near ''text''" },
  { "x = 1 [==[text]==]", "1: unexpected symbol near '[==[text]==]'" },
  { "x = a b 0x10", "1: syntax error near '0x10'" },
  { "function f() return ... end", "1: cannot use '...' outside a vararg function near '...'" },
  { "x = 'open", "1: unfinished string near <eof>" },
  { "x = 'open\ny'", "1: unfinished string near ''open'" },
  { "x = [[open\n\n", "3: unfinished long string (starting at line 1) near <eof>" },
  { "--[==[ open ]]", "1: unfinished long comment (starting at line 1) near <eof>" },
  { "x = [=open", "1: invalid long string delimiter near '[='" },
  { "x = 3x", "1: malformed number near '3x'" },
  { "x = 1..2", "1: malformed number near '1..2'" },
  { "x = 0x", "1: malformed number near '0x'" },
  { "x = 1e+", "1: malformed number near '1e+'" },
  { "x = 'a\\q'", "1: invalid escape sequence near ''a\\q'" },
  { "x = 'a\\256'", "1: decimal escape too large near ''a\\256''" },
  { "x = 'a\\xg'", "1: hexadecimal digit expected near ''a\\xg'" },
  { "x = '\\u12'", "1: missing '{' near ''\\u1'" },
  { "x = '\\u{12'", "1: missing '}' near ''\\u{12''" },
  { "x = '\\u{80000000}'", "1: UTF-8 value too large near ''\\u{80000000'" },
  { "x = '\\u{}'", "1: hexadecimal digit expected near ''\\u{}'" },
  { "local a <fixed> = 1", "1: unknown attribute 'fixed'" },
  { "local a <close>, b <close>", "1: multiple to-be-closed variables in local list" },
  { "local a <const> = 1 a = 2", "1: attempt to assign to const variable 'a'" },
  { "local a <close> = nil\nfunction f() a = 1 end",
    "2: attempt to assign to const variable 'a'" },
  { "local a <const> = {} function a() end", "1: attempt to assign to const variable 'a'" },
  { "break", expect.by_version("1: break outside loop at line 1", "1: break outside loop near 'break'") },
  { "do\nbreak\nend", expect.by_version("3: break outside loop at line 2", "2: break outside loop near 'break'") },
  { "while x do local function f() break end end",
    expect.by_version("1: break outside loop at line 1", "1: break outside loop near 'break'") },
  { "goto nowhere", "1: no visible label 'nowhere' for <goto> at line 1" },
  { "do ::inner:: end goto inner", "1: no visible label 'inner' for <goto> at line 1" },
  { "::a:: do ::a:: end", "1: label 'a' already defined on line 1" },
  { "::a::\n::a::", "2: label 'a' already defined on line 2" },
  { "::a:: function f() goto a end", "1: no visible label 'a' for <goto> at line 1" },
  { "goto skip\nlocal x\n::skip::\nprint(x)",
    "4: <goto skip> at line 1 jumps into the scope of " .. expect.by_version("local 'x'", "'x'") },
  { "repeat goto done\nlocal x\n::done:: until x",
    "3: <goto done> at line 1 jumps into the scope of " .. expect.by_version("local 'x'", "'x'") },
  { "\r\n\n\r\r\n\nx = = 1", "5: unexpected symbol near '='" },
  { "x = 'a\\\nb\\z\n\n' = 1", "4: unexpected symbol near '='" },
  { "x = [[\n\n]] --[[\n]] = 1", "4: unexpected symbol near '='" },
  { "function f() return function() x = = 1 end end", "1: unexpected symbol near '='" },
}

for _, case in ipairs(cases) do
  expect.results(load(case[1], "=chunk"))(nil, "chunk:" .. case[2])
end

expect.results(load("\255\254x\0", "@wide.lua"))(nil,
  "wide.lua:1: unexpected symbol near '<\\255>' (the file seems to be in UTF-16; save it as UTF-8)")
expect.results(load("\255\254x\0", "=text"))(nil, "text:1: unexpected symbol near '<\\255>'")

local function place(name) return select(2, load("=", name)):match("^(.*):1:") end
expect.results(place("@" .. ("d/"):rep(40) .. "end.lua"))("..." .. (("d/"):rep(40) .. "end.lua"):sub(-56))
expect.results(place("=" .. ("n"):rep(80)))(("n"):rep(59))
expect.results(place("first\nsecond"))('[string "first..."]')
expect.results(place(("s"):rep(44)))('[string "' .. ("s"):rep(44) .. '"]')
expect.results(place(("s"):rep(45)))('[string "' .. ("s"):rep(45) .. '..."]')
