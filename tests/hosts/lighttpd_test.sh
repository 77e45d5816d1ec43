#!/bin/bash
# lighttpd answers requests from a Lua script, over a Unix socket.
source ../support/shell.sh

cat >handler.lua <<'LUA'
local request = lighty.r
if request.req_attr["uri.path"] == "/error" then error("boom") end
local sum = 0
for i = 1, tonumber(request.req_attr["uri.query"]) do sum = sum + i end
request.resp_body:set({ _VERSION .. " " .. sum .. " " .. lighty.c.b64urlenc("abc") })
return 200
LUA
cat >configuration <<TEXT
server.bind = "$work/socket"
server.document-root = "$work"
server.upload-dirs = ("$work")
server.modules = ("mod_magnet")
magnet.attract-raw-url-to = ("$work/handler.lua")
TEXT
start_server env "LD_LIBRARY_PATH=$APOLUNE_BUILD_DIR/compat" /usr/sbin/lighttpd -D -f configuration

get() { curl -q -s --noproxy '*' --max-time 20 --unix-socket socket "${@:2}" "http://localhost$1"; }
for _ in {1..100}; do
  if get '/?1' -o /dev/null; then break; fi
  sleep 0.1
done
prints "$(realpath "$APOLUNE_BUILD_DIR/compat/liblua5.4.so.0")" \
  sort -u <(grep -o '/.*liblua5\.4.*' "/proc/$server/maps")
prints 500 get /error -o /dev/null -w '%{http_code}'
for limit in 100 1000000 7; do
  prints "Lua 5.4 $((limit * (limit + 1) / 2)) YWJj" get "/?$limit"
done
# This signal lets it finish with the last connection. After the other it would report that as lost.
stop_server INT
