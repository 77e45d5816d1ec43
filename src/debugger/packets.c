#include "debugger/packets.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum { PATIENCE_MILLISECONDS = 10 * 1000, PIECE_BYTES = 4 << 10 };

// ---- Writing ----

static void append(Packet *packet, const void *bytes, size_t size_bytes) {
  packet->has_failed = packet->has_failed ||
                       size_bytes > REPLY_LIMIT_BYTES - packet->bytes.size_bytes ||
                       !byte_buffer_append(&packet->bytes, bytes, size_bytes);
}

Packet packet_begin(PacketKind kind, uint32_t serial, uint32_t isolate) {
  Packet packet = {0};
  append(&packet, &(PacketHeader){0, kind, serial, isolate}, sizeof(PacketHeader));
  return packet;
}

void packet_add_number(Packet *packet, uint32_t number) { append(packet, &number, sizeof number); }

void packet_add_bytes(Packet *packet, const char *bytes, size_t length) {
  packet_add_number(packet, (uint32_t)length);
  append(packet, bytes, length);
  append(packet, "", 1);
}

void packet_add_text(Packet *packet, const char *text) {
  packet_add_bytes(packet, text, strlen(text));
}

static bool send_all(int socket, const char *bytes, size_t size_bytes) {
  while (size_bytes) {
    ssize_t count = send(socket, bytes, size_bytes, MSG_NOSIGNAL);
    if (count >= 0) {
      bytes += count;
      size_bytes -= (size_t)count;
    } else if (errno != EAGAIN ||
               poll(&(struct pollfd){socket, POLLOUT}, 1, PATIENCE_MILLISECONDS) == 0) {
      return false;
    }
  }
  return true;
}

// Fills in its size. False if it has failed.
static bool finish(Packet *packet) {
  uint32_t size_bytes = (uint32_t)packet->bytes.size_bytes;
  if (!packet->has_failed) memcpy(packet->bytes.bytes, &size_bytes, sizeof size_bytes);
  return !packet->has_failed;
}

bool packet_send(Packet *packet, int socket) {
  ByteBuffer *bytes = &packet->bytes;
  bool is_sent = finish(packet) && send_all(socket, bytes->bytes, bytes->size_bytes);
  byte_buffer_free(bytes);
  return is_sent;
}

bool packet_queue(Packet *packet, ByteBuffer *output) {
  ByteBuffer *bytes = &packet->bytes;
  bool is_queued = finish(packet) && byte_buffer_append(output, bytes->bytes, bytes->size_bytes);
  byte_buffer_free(bytes);
  return is_queued;
}

bool packets_flush(ByteBuffer *output, int socket) {
  if (!output->size_bytes) return true;
  ssize_t count = send(socket, output->bytes, output->size_bytes, MSG_NOSIGNAL);
  if (count < 0) return errno == EAGAIN;
  output->size_bytes -= (size_t)count;
  memmove(output->bytes, output->bytes + count, output->size_bytes);
  return true;
}

// ---- Reading ----

bool packets_receive(ByteBuffer *input, int socket) {
  char piece[PIECE_BYTES];
  ssize_t count = recv(socket, piece, sizeof piece, 0);
  return count > 0 ? byte_buffer_append(input, piece, (size_t)count) : count < 0 && errno == EAGAIN;
}

Arrival packets_take_first(ByteBuffer *input, size_t limit_bytes, ByteBuffer *packet) {
  byte_buffer_free(packet);
  uint32_t size_bytes;
  if (input->size_bytes < sizeof size_bytes) return ARRIVAL_PARTIAL;
  memcpy(&size_bytes, input->bytes, sizeof size_bytes);
  if (size_bytes < sizeof(PacketHeader) || size_bytes > limit_bytes) return ARRIVAL_INVALID;
  if (input->size_bytes < size_bytes) return ARRIVAL_PARTIAL;
  if (!byte_buffer_append(packet, input->bytes, size_bytes)) return ARRIVAL_INVALID;
  input->size_bytes -= size_bytes;
  memmove(input->bytes, input->bytes + size_bytes, input->size_bytes);
  return ARRIVAL_WHOLE;
}

PacketReader packet_open(const ByteBuffer *packet) {
  PacketReader reader = {.next = packet->bytes + sizeof(PacketHeader),
                         .end = packet->bytes + packet->size_bytes};
  memcpy(&reader.header, packet->bytes, sizeof reader.header);
  return reader;
}

// NULL if the packet has no more.
static const char *take(PacketReader *reader, size_t size_bytes) {
  reader->has_failed |= size_bytes > (size_t)(reader->end - reader->next);
  if (reader->has_failed) return NULL;
  reader->next += size_bytes;
  return reader->next - size_bytes;
}

uint32_t packet_read_number(PacketReader *reader) {
  uint32_t number = 0;
  const char *bytes = take(reader, sizeof number);
  if (bytes) memcpy(&number, bytes, sizeof number);
  return number;
}

PacketText packet_read_text(PacketReader *reader) {
  size_t length = packet_read_number(reader);
  const char *bytes = take(reader, length + 1);
  if (bytes && !bytes[length]) return (PacketText){bytes, length};
  reader->has_failed = true;
  return (PacketText){"", 0};
}
