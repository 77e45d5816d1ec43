// Writing and reading the packets of protocol.h. A writer and a reader each remember a failure, so
// their users test once, at the end.
#pragma once

#include "base/byte_buffer.h"
#include "debugger/protocol.h"

typedef struct Packet {
  ByteBuffer bytes;
  bool has_failed;  // memory ran out, or it passed REPLY_LIMIT_BYTES
} Packet;

Packet packet_begin(PacketKind kind, uint32_t serial, uint32_t isolate);
void packet_add_number(Packet *packet, uint32_t number);
void packet_add_bytes(Packet *packet, const char *bytes, size_t length);
void packet_add_text(Packet *packet, const char *text);

// Writes all of it to a socket that does not block, and frees it. False if the peer has gone, or
// has read nothing for ten seconds.
bool packet_send(Packet *packet, int socket) MUST_CHECK;

// For a writer that must never wait. The first appends it to `output` and frees it, and is false
// out of memory. The second takes from `output` what the socket has room for, and is false if the
// peer has gone.
bool packet_queue(Packet *packet, ByteBuffer *output) MUST_CHECK;
bool packets_flush(ByteBuffer *output, int socket) MUST_CHECK;

typedef struct PacketText {
  const char *bytes;  // followed by a zero
  size_t length;
} PacketText;

typedef struct PacketReader {
  PacketHeader header;
  const char *next;
  const char *end;
  bool has_failed;  // a field was missing, and was read as zero or empty
} PacketReader;

// Appends some of what has arrived at a socket that does not block. False if the peer has gone, or
// memory has run out.
bool packets_receive(ByteBuffer *input, int socket) MUST_CHECK;

typedef enum { ARRIVAL_PARTIAL, ARRIVAL_WHOLE, ARRIVAL_INVALID } Arrival;

// Moves the first packet of `input` to `packet`, whose old contents are freed. Out of memory it
// counts as invalid.
Arrival packets_take_first(ByteBuffer *input, size_t limit_bytes, ByteBuffer *packet);

// For a whole packet, which must outlast the reader and its texts.
PacketReader packet_open(const ByteBuffer *packet);
uint32_t packet_read_number(PacketReader *reader);
PacketText packet_read_text(PacketReader *reader);

static inline bool packet_has_more(const PacketReader *reader) {
  return !reader->has_failed && reader->next < reader->end;
}
