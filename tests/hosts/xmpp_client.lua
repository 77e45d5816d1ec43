-- xmpp_client.lua PORT: logs in anonymously and sends messages to itself.
local socket = require "socket"

local connection
for _ = 1, 200 do
  connection = socket.connect("127.0.0.1", arg[1])
  if connection then break end
  socket.sleep(0.1)
end
assert(connection, "the server never listened"):settimeout(20)

local function ask(request, ending)
  assert(connection:send(request))
  local reply = ""
  while not reply:find(ending, 1, true) do reply = assert(connection:receive(#reply + 1, reply)) end
  return reply
end

local OPEN = "<stream:stream to='localhost' version='1.0' xmlns='jabber:client'"
  .. " xmlns:stream='http://etherx.jabber.org/streams'>"
ask(OPEN, "</stream:features>")
ask("<auth xmlns='urn:ietf:params:xml:ns:xmpp-sasl' mechanism='ANONYMOUS'/>", "<success")
ask(OPEN, "</stream:features>")
local bound = ask("<iq type='set' id='1'><bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'/></iq>", "</jid>")
local address = bound:match("<jid>(.*)</jid>")
for n = 1, 200 do
  local body = ("<body>message %d</body>"):format(n)
  ask(("<message to='%s'>%s</message>"):format(address, body), body)
end
