#!/bin/bash
# Prosody, an XMPP server in Lua, serves a client on the loopback address and talks to no one else.
source ../support/shell.sh

port=$("$APOLUNE" -e 'print((select(2, require("socket").bind("127.0.0.1", 0):getsockname())))')
mkdir certificates
cat >prosody.cfg.lua <<TEXT
run_as_root = true
pidfile = "$work/pid"
data_path = "$work"
certificates = "$work/certificates"
log = { warn = "*console" }
interfaces = { "127.0.0.1" }
c2s_ports = { $port }
s2s_ports = { }
c2s_require_encryption = false
modules_enabled = { "saslauth", "ping" }
modules_disabled = { "s2s", "s2s_auth_certs", "offline" }
VirtualHost "localhost"
authentication = "anonymous"
TEXT
start_server "$APOLUNE" /usr/bin/prosody -F --config "$work/prosody.cfg.lua"
"$APOLUNE" "$here/xmpp_client.lua" "$port" || fail "$(cat server.log)"
stop_server TERM
