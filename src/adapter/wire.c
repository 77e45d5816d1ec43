#include "adapter/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "adapter/breakpoints.h"
#include "adapter/program.h"
#include "adapter/threads.h"
#include "platform/clock.h"
#include "platform/sockets.h"

// A program that logs without end must not keep the client's requests waiting. This many reads
// still take all that a socket holds.
enum { READS_AT_ONCE = 64 };

// The agent ends an expression that loops long before this, but cannot end one that waits in C.
enum { PATIENCE_SECONDS = 30, GREETING_PATIENCE_SECONDS = 2 };

static int descriptor = -1;
static ByteBuffer input, output, latest;
static uint32_t last_serial;
static bool agent_has_thread;

int wire_socket(void) { return descriptor; }

struct pollfd wire_wait(void) {
  return (struct pollfd){descriptor, output.size_bytes ? POLLIN | POLLOUT : POLLIN};
}

pid_t wire_process(void) { return socket_peer_process(descriptor); }

int wire_open(const char *path, uid_t user) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(path) >= sizeof address.sun_path) return ENAMETOOLONG;
  memcpy(address.sun_path, path, strlen(path) + 1);
  int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (opened < 0) return errno;
  int error = connect(opened, (const void *)&address, sizeof address) ? errno : 0;
  if (!error && socket_peer_user(opened) != user && socket_peer_user(opened) != 0) error = EPERM;
  if (error) close(opened);
  descriptor = error ? -1 : opened;
  return error;
}

void wire_close(void) {
  if (!wire_is_open()) return;
  close(descriptor);
  descriptor = -1;
  byte_buffer_free(&input);
  byte_buffer_free(&output);
  threads_close_all();
}

Packet wire_begin(PacketKind kind, uint32_t isolate) {
  return packet_begin(kind, ++last_serial, isolate);
}

// A connection that has failed is closed once all that came before has been read.
static void give_up(void) {
  shutdown(descriptor, SHUT_RDWR);
  byte_buffer_free(&output);
}

// It never waits for room, because the agent reads nothing while it waits for us to read.
void wire_send(Packet *packet) {
  if (!wire_is_open()) return byte_buffer_free(&packet->bytes);
  if (!packet_queue(packet, &output) || !packets_flush(&output, descriptor)) give_up();
}

// An answer that comes here has come too late.
static void pass_on(PacketReader *report) {
  switch (report->header.kind) {
    case PACKET_OPENED:
      agent_has_thread = packet_read_number(report);
      return threads_note_opened(report->header.isolate);
    case PACKET_CLOSED: program_catch_up(); return threads_note_closed(report->header.isolate);
    case PACKET_BOUND: return breakpoints_note_bound(report);
    case PACKET_STOPPED: program_catch_up(); return threads_note_stopped(report);
    case PACKET_LOG: program_catch_up(); return breakpoints_note_log(report);
    default: return;
  }
}

// Returns true, and reads no further, if it meets the answer to the last packet and that
// `is_awaited`. What follows an answer may be its consequence, which the client must not hear of
// first.
static bool receive(bool is_awaited) {
  if (!packets_flush(&output, descriptor)) give_up();
  for (int read_count = 0; wire_is_open();) {
    Arrival arrival = packets_take_first(&input, REPLY_LIMIT_BYTES, &latest);
    if (arrival == ARRIVAL_WHOLE) {
      PacketReader packet = packet_open(&latest);
      if (is_awaited && packet.header.serial == last_serial) return true;
      pass_on(&packet);
      continue;
    }
    if (read_count++ == READS_AT_ONCE) break;
    size_t before_bytes = input.size_bytes;
    if (arrival == ARRIVAL_INVALID || !packets_receive(&input, descriptor)) wire_close();
    if (input.size_bytes == before_bytes) break;
  }
  return false;
}

void wire_receive(void) { receive(false); }

// Returns NULL once the answer is in `latest`, or says why it is not.
static const char *exchange(Packet *packet, int seconds, bool needs_attention) {
  wire_send(packet);
  int64_t deadline = clock_nanoseconds() + nanoseconds_of(seconds);
  while (!receive(true)) {
    int64_t left = deadline - clock_nanoseconds();
    if (!wire_is_open()) return "the program has gone";
    if (left <= 0 || (needs_attention && !(agent_has_thread && threads_exist()))) {
      return "the program does not answer";
    }
    struct pollfd waits[1 + PROGRAM_WAIT_COUNT] = {wire_wait()};
    program_prepare_wait(waits + 1);
    poll(waits, COUNT_OF(waits), (int)(left / (NANOSECONDS_PER_SECOND / 1000)) + 1);
    program_catch_up();
  }
  program_catch_up();
  return NULL;
}

const char *wire_ask(Packet *packet, PacketReader *reply) {
  const char *failure = exchange(packet, PATIENCE_SECONDS, false);
  if (failure) return failure;
  *reply = packet_open(&latest);
  return reply->header.kind == PACKET_REPLY ? NULL : packet_read_text(reply).bytes;
}

void wire_tell(Packet *packet) { exchange(packet, PATIENCE_SECONDS, true); }
void wire_greet(Packet *packet) { exchange(packet, GREETING_PATIENCE_SECONDS, false); }
