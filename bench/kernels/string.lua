-- Strings: building, scanning by byte and by character, patterns, formatting, and words as keys.
local SYLLABLES = { "ka", "lo", "mi", "ten", "ra", "su", "vor", "e", "qui", "dan", "o" }

local function make_text(word_count, seed)
  local words = {}
  for i = 1, word_count do
    seed = seed * 16807 % 2147483647
    local word = SYLLABLES[seed % 11 + 1] .. SYLLABLES[seed % 7 + 1]
    words[i] = seed % 13 == 0 and word .. seed % 100 or word
  end
  return table.concat(words, " ")
end

local function hash(text)
  local sum = 0
  for i = 1, #text do sum = (sum * 31 + text:byte(i)) % 1000003 end
  return sum
end

local function count_vowels(text)
  local count = 0
  for i = 1, #text do
    local letter = text:sub(i, i)
    if letter == "a" or letter == "e" or letter == "i" or letter == "o" or letter == "u" then count = count + 1 end
  end
  return count
end

local function rotate(text)
  local letters = {}
  for i = 1, #text do
    local code = text:byte(i)
    letters[i] = string.char(code >= 97 and (code - 84) % 26 + 97 or code)
  end
  return table.concat(letters)
end

local function concordance(text)
  local counts, lines = {}, {}
  for word in text:gmatch("%a+") do
    counts[word] = (counts[word] or 0) + 1
    lines[#lines + 1] = ("%-8s %4d"):format(word:upper(), counts[word])
  end
  return table.concat(lines, "\n")
end

local checksum = 0
for round = 1, 60 do
  local text = make_text(5000, round)
  local marked, replacements = text:gsub("(%a+)(%d+)", "%2:%1")
  checksum = checksum + hash(rotate(text)) + count_vowels(marked) + replacements + hash(concordance(text))
end
print(("string %d"):format(checksum))
