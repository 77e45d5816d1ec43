#!/usr/bin/env lua
-- The rock's command. It fails on any Lua but ours.
require "apolune"
print(require("mirror").text(arg[1]))
