#!/bin/bash
# The options for limits and the sandbox.
source ../support/shell.sh

spin='while true do end'
refuses "time limit exceeded" "$APOLUNE" --time-limit=0.02 -e "while true do pcall(function() $spin end) end"
refuses "(command line):1: in main chunk" "$APOLUNE" --time-limit=0.5 -e "$spin"
APOLUNE_OPTIONS=--time-limit=.02 refuses "time limit" "$APOLUNE" -e "$spin"
prints ended "$APOLUNE" --time-limit=0.5 -e "kept = setmetatable({}, { __gc = function() $spin end }) print 'ended'"
refuses "CPU limit exceeded" "$APOLUNE" --cpu-limit=0.02 -e "while true do pcall(function() $spin end) end"
prints waited "$APOLUNE" --cpu-limit=0.2 -e "os.execute 'sleep 0.25' print 'waited'"
printf '%s\n' "$spin" "6 * 7" | "$APOLUNE" --cpu-limit=0.1 -i >output 2>errors
mentions 42 cat output
prints 1 grep -c "CPU limit" errors

# In the REPL each entry has its own limit.
type_slowly() {
  echo "$spin"
  sleep 1.2
  echo "6 * 7"
}
type_slowly | "$APOLUNE" --time-limit=0.5 -i >output 2>errors
mentions 42 cat output
prints 1 grep -c "time limit" errors

hog='print(#("x"):rep(3 << 20))'
for size in 2M 2048k 2097152 0.002G; do refuses "memory limit" "$APOLUNE" --memory-limit=$size -e "$hog"; done
refuses "memory limit" "$APOLUNE" --memory-limit=1 -e ''
prints 3145728 "$APOLUNE" --memory-limit=4M -e "$hog"
refuses "not enough memory" "$APOLUNE" --process-memory-limit=2M -e 'assert(load((" "):rep(3 << 20)))'
for size in '' 0 M -1 1T 1MB 0.1 99999999999999999999G; do
  refuses "bad value in option" "$APOLUNE" --memory-limit=$size -e ''
done

prints $'nil\tnil\tnil' "$APOLUNE" --sandbox -e 'print(io, debug, os.execute)'
