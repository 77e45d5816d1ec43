#!/bin/bash
# An archived heap keeps the contents and the options of a buffer, and nothing else of its storage.
source ./common.sh

cat >second/queues.lua <<'LUA'
local buffer = require "apolune.buffer"
local Class = {}
local text = buffer.new(1000):put(("secret"):upper(), "kept"):skip(6)
local records = buffer.new { dict = { "key" }, metatable = { Class } }
records:encode(setmetatable({ key = 1 }, Class))
return { text = text, records = records, Class = Class, band = require("apolune.bit").band }
LUA
create --init queues
! grep -q SECRET a.apa || fail "the archive has bytes that had been read"
prints $'kept!\t1\ttrue\t2' run -e '
  local queues = require "queues"
  collectgarbage()
  local record = queues.records:decode()
  print(queues.text:put("!"):get(), record.key, getmetatable(record) == queues.Class, queues.band(6, 3))'
counted archive.heaps 1

# A heap is not used where --luajit-modules would have changed what `require` found, either way.
echo 'FOUND = pcall(require, "string.buffer") and require "table.new" == table.new and bit ~= nil' >second/probe.lua
create --init probe
prints true run --luajit-modules -e 'print(FOUND)'
counted archive.heaps 0
create --luajit-modules --init probe
prints true run --luajit-modules -e 'print(FOUND)'
counted archive.heaps 1
prints false run -e 'print(FOUND)'
