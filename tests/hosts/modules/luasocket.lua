-- Lines cross a TCP connection on the loopback address.
local socket, mime = require "socket", require "mime"

local listener = assert(socket.bind("127.0.0.1", 0))
local address, port = listener:getsockname()
local client = assert(socket.connect(address, port))
local peer = assert(listener:accept())
peer:settimeout(10)
for n = 1, 200 do
  local text = ("payload"):rep(n)
  assert(client:send(mime.b64(text) .. "\n"))
  assert(mime.unb64((peer:receive())) == text)
end
client:close()
assert(select(2, peer:receive()) == "closed")
