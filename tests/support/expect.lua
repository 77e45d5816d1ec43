-- Assertions about all the results of a call, and about errors.
local expect = {}

-- What the C library says or does is sometimes not the same on musl as on glibc.
expect.is_musl = os.getenv "APOLUNE_C_LIBRARY" == "musl"

-- Debian has no libffi for musl.
expect.has_libffi = not expect.is_musl

-- The value that is right for this version of Lua.
function expect.by_version(for54, for55)
  if _VERSION == "Lua 5.4" then return for54 end
  return for55
end

-- What `error(nil)` raises.
expect.nil_error = expect.by_version(nil, "<no error object>")

local function describe(values)
  local texts = {}
  for i = 1, values.n do
    local value = values[i]
    texts[i] = type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  return table.concat(texts, ", ")
end

-- expect.results(f())(1, "a") passes if f returns exactly those, with the same number subtypes.
function expect.results(...)
  local actual = table.pack(...)
  return function(...)
    local expected = table.pack(...)
    local same = actual.n == expected.n
    for i = 1, actual.n do
      same = same and actual[i] == expected[i] and math.type(actual[i]) == math.type(expected[i])
    end
    if not same then error(("expected %s, got %s"):format(describe(expected), describe(actual)), 2) end
  end
end

-- The call must raise an error that contains `text`.
function expect.error(text, ...)
  local ok, message = pcall(...)
  if ok or not tostring(message):find(text, 1, true) then
    error(("expected an error with %q, got %s"):format(text, ok and "none" or message), 2)
  end
end

-- In this mode a collection can come at any allocation, and a cache may be refused its memory.
expect.memory_is_refused = (os.getenv "APOLUNE_OPTIONS" or ""):find "stress=[%a,]*allocation" ~= nil

-- How much a counter grows during a call.
function expect.counted(name, action)
  local stats = require("apolune").stats
  local before = stats()[name]
  action()
  return stats()[name] - before
end

local function quote(word) return "'" .. word:gsub("'", "'\\''") .. "'" end

-- Runs `source` in another process, after the words of `prefix` and with `input` to read. Returns
-- all that it printed, and its exit status unless that is 0.
function expect.output(source, input, prefix)
  local pipe = io.popen(("printf %%s %s | %s %s -e %s 2>&1"):format(
    quote(input or ""), prefix or "", quote(os.getenv "APOLUNE"), quote(source)))
  local text = pipe:read "a"
  local succeeded, _, status = pipe:close()
  if succeeded then return text end
  return text, status
end

return expect
