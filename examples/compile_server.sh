#!/bin/bash
# Starts a compile server, runs one program in three processes, and then looks at the server's memory.
#   bash examples/compile_server.sh build     # the folder of the commands, unless they are installed
set -euo pipefail
PATH=${1:+$1:}$PATH
work=$(mktemp -d)
apolune-jitserver --listen "unix:$work/socket" --metrics 127.0.0.1:0 2>"$work/log" &
server=$!
trap 'kill $server; wait $server; rm -rf "$work"' EXIT
until grep -qs ': ready' "$work/log"; do kill -0 $server && sleep 0.05 || exit; done
port=$(sed -n 's/.*metrics on .*://p' "$work/log")

# metric NAME: one value from the server's /metrics.
metric() {
  { printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3; } 3<>"/dev/tcp/127.0.0.1/$port" |
    awk -v name="apolune_jitserver_$1" '$1 == name { print $2 }'
}
kilobytes() { echo $((($(metric "$1_memory_bytes") + 1023) / 1024)); }

cat >"$work/program.lua" <<'END'
local words = {}
for i = 1, 1000 do words[i] = "word" .. i * 7919 % 1000 end
table.sort(words, function(a, b) return a > b end)
local text = table.concat(words, " "):gsub("%d+", function(digits) return #digits end)
assert(text:find "^word3 " and text:find " word1$")
local counters = require("apolune").stats()
print(counters["jit.compiled"], counters["jit.remote"] + counters["jit.offered"])
END

# --jit=eager makes each process wait for its code, so that the counts are the same in every run.
total=0
for process in 1 2 3; do
  read -r own received < <(apolune --jit=eager --jit-server="unix:$work/socket" --jit-server-timeout=60 \
    "$work/program.lua")
  total=$((total + received))
  echo "process $process compiled $own and received $received; the server has compiled $(metric compiled_total)"
done

until [[ $(metric sessions) == 0 ]]; do kill -0 $server && sleep 0.05 || exit; done
echo "3 processes got $total pieces of code from $(metric compiled_total) compilations;" \
  "kB left: $(kilobytes scratch) scratch, $(kilobytes session) per-client, $(kilobytes global) global"
