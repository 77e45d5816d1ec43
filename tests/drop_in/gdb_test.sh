#!/bin/bash
# gdb names and unwinds machine code, and its script prints the Lua stack, live and from a core file.
source ../support/shell.sh

((APOLUNE_HAS_JIT)) || exit 0
# gdb's status is that of its last command, so only its output is judged.
debug() { gdb -nx -q -batch -iex 'set debuginfod enabled off' -iex 'set breakpoint pending on' "$@" 2>&1 || true; }
gdb --version >/dev/null
if [[ $(debug -ex starti -ex 'gcore first.core' -ex continue --args "$APOLUNE" -v) != *"Saved corefile"*"exited normally"* ]]; then
  echo "skipped: gdb may not run a program or write its core file here"
  exit 0
fi

# shows FILE TEXT...: the file has these, in this order.
shows() {
  local rest text
  rest=$(<"$1")
  for text in "${@:2}"; do
    [[ $rest == *"$text"* ]] || fail "expected '$text' in: $(cat "$1")"
    rest=${rest#*"$text"}
  done
}

cat >work.lua <<'LUA'
local function leaf(x)
  local found = os.getenv "HOME"
  return math.sinh and found or math.tan(x)
end
local function middle(x)
  return (leaf(x))
end
local Queue = {}
Queue.drain = function(...)
  for i = 1, ... do Queue.last = middle(i) end
end
math.sinh = nil
local run = coroutine.wrap(function()
  for _ = 1, 30 do ("x"):gsub("x", function() Queue.drain(10) end) end
  os.clock()
end)
run()
Queue, middle, leaf, run = nil
require("apolune").flush()
collectgarbage()
os.time()
LUA

# By then all is compiled, with `leaf`, `middle` and `drain` inlined in the function of line 14.
in_getenv=(-ex 'break os_getenv' -ex 'ignore 1 250' -ex run -ex delete)
count_files='python print("files", sum("in-memory" in each.filename for each in gdb.objfiles()))'
in_tan=(-ex 'tbreak work.lua:3' -ex continue -ex delete)

debug "${in_getenv[@]}" "${in_tan[@]}" -ex backtrace -ex "info symbol \$pc" -ex 'gcore described.core' \
  -ex "$count_files" -ex 'break os_time' -ex continue -ex "$count_files" \
  --args "$APOLUNE" --jit=eager --gdb work.lua >live
native=("function 'leaf' () at work.lua:3" "function 'middle' () at work.lua:6"
  "function 'Queue.drain' () at work.lua:10" " main (")
shows live "#0 " "${native[@]}" " work.lua:" " in section .text"
read -r before after < <(awk '$1 == "files" { print $2 }' live | xargs)
((after < before)) || fail "freed code still has its symbol files: $before, and then $after"
debug -ex backtrace "$APOLUNE" described.core >post_mortem
shows post_mortem "#0 " "${native[@]}"

# Which variables and registers can be found at each stop depends on the compiler.
if [[ $APOLUNE_CC == *clang* || $(debug -ex 'ptype Closure' "$APOLUNE") != *upvalues* ]]; then
  echo "skipped the script: it is checked with gcc's full debugging information"
  exit 0
fi
script=(-x "$APOLUNE_SOURCE_DIR/scripts/apolune_gdb.py")
outer=("C function " "function <work.lua:13> at work.lua:14" "(resumed by " "main chunk at work.lua:17")
callers=("function 'middle' at work.lua:6" "function 'Queue.drain' at work.lua:10"
  "function <work.lua:14> at work.lua:14" "${outer[@]}")

debug "${script[@]}" -ex lua-backtrace "$APOLUNE" described.core >stack
shows stack "#0  function 'leaf' at work.lua:3" "${callers[@]}"

# Under a C function the whole stack is known with no option, in either tier.
for mode in off eager; do
  debug "${script[@]}" "${in_getenv[@]}" -ex lua-backtrace -ex "gcore $mode.core" -ex 'break os_clock' -ex continue \
    -ex 'lua-backtrace L->resumer' --args "$APOLUNE" --jit=$mode work.lua >stack
  shows stack "#0  C function os_getenv" "#1  function 'leaf' at work.lua:2" "${callers[@]}" "#1  main chunk at work.lua:17"
  debug "${script[@]}" -ex backtrace -ex lua-backtrace "$APOLUNE" $mode.core >stack
  shows stack "#1  function 'leaf' at work.lua:2" "${callers[@]}"
done
shows stack "routine_call_c, from function 'leaf' at work.lua:2"

# In machine code that has no symbol file, the script names the outermost function and unwinds it.
leave_routine='python while gdb.selected_frame().name(): gdb.execute("stepi", to_string=True)'
debug "${script[@]}" "${in_getenv[@]}" -ex finish -ex "$leave_routine" -ex 'stepi 8' -ex backtrace -ex lua-backtrace \
  --args "$APOLUNE" --jit=eager work.lua >stack
shows stack "function <work.lua:14> of work.lua" " main (" "#0  function <work.lua:14> at work.lua:?" "${outer[@]}"

# In the interpreter the frame comes from its registers. The thread's own copy is still that of `clock`.
debug "${script[@]}" -ex 'break os_clock' -ex run -ex 'break access_new_table' -ex continue -ex lua-backtrace \
  --args "$APOLUNE" --jit=off -e $'local function make()\nreturn {}\nend\nos.clock()\nmake()' >stack
shows stack "#0  function 'make' at (command line):2" "#1  main chunk at (command line):5"
