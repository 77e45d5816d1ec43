#!/bin/bash
# The example server gives each request a clean state, stops one that runs away, and reloads.
source ../support/shell.sh

cp "$APOLUNE_SOURCE_DIR"/examples/server/* .
cc -O2 -Wall -Wextra -Werror -I"$APOLUNE_SOURCE_DIR/include" server.c states.c \
  -L"$APOLUNE_BUILD_DIR" -Wl,-rpath,"$APOLUNE_BUILD_DIR" -lapolune -levent -o example
LUA_PATH=";;" start_server ./example . 0

await() {
  for _ in {1..600}; do
    grep -q "$1" server.log && return
    sleep 0.05
  done
  fail "no '$1' in: $(cat server.log)"
}

await "listening on port"
port=$(awk '/^listening/ { print $NF }' server.log)
get() { curl --silent --noproxy '*' --write-out ' %{http_code}' "http://127.0.0.1:$port$1" "${@:2}"; }
order() { get /order -d '{"customer": " ada ", "items": [{"name": "'"$1"'", "count": 3}]}'; }

for _ in {1..10}; do prints '{"customer":"Ada","total":945,"served":1} 200' order tea; done
prints '{"count":168,"served":1} 200' get /primes/1000
for body in '{' '{"items": 1}' '{"customer": "", "items": [{"name": "tea", "count": -1}]}'; do
  mentions " 400" get /order -d "$body"
done
prints " 500" get /primes/1000000000000
await "CPU limit"

sed -i 's/tea = 350/cake = 100/' rules.lua
kill -USR1 "$server"
await "patched the rules"
mentions '"total":300' order cake
mentions " 404" order tea

sed -i 's/^local served = 0/local served = 10/' app.lua
kill -HUP "$server"
await "reloaded the application"
mentions '"served":11' order cake

echo 'this is not Lua' >app.lua
kill -HUP "$server"
await "app.lua:1:"
mentions '"served":11' order cake
stop_server TERM
