#include "adapter/client.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/byte_buffer.h"
#include "debugger/protocol.h"
#include "debugger/utf8.h"
#include "platform/commands/command_line.h"
#include "platform/text.h"

// Whatever a message passes on to the agent must fit in one of its packets, beside a path.
enum { MESSAGE_LIMIT_BYTES = REQUEST_LIMIT_BYTES / 2, HEADER_LIMIT_BYTES = 4 << 10 };

static ByteBuffer input;
static size_t unwanted_bytes;  // of a message that is too large, and is still arriving
static json_int_t last_sequence;
static bool has_gone;
static int line_offset, column_offset;

// ---- Values ----

void *must_have(void *block) {
  if (!block) errx(EXIT_FAILURE, "not enough memory");
  return block;
}

json_t *text_of_bytes(const char *bytes, size_t length) {
  static const char replacement[] = "\xef\xbf\xbd";
  char *text = must_have(malloc(length * (sizeof replacement - 1) + 1));
  size_t used = 0;
  for (size_t at = 0; at < length;) {
    size_t size_bytes = utf8_sequence_bytes(bytes + at, length - at);
    bool is_text = size_bytes && size_bytes <= length - at;
    size_t copied_bytes = is_text ? size_bytes : sizeof replacement - 1;
    memcpy(text + used, is_text ? bytes + at : replacement, copied_bytes);
    used += copied_bytes;
    at += is_text ? size_bytes : 1;
  }
  text[used] = 0;
  json_t *string = json_stringn(text, used);
  free(text);
  return string;
}

const char *member_text(const json_t *object, const char *name) {
  return json_string_value(json_object_get(object, name));
}

uint32_t member_count(const json_t *object, const char *name) {
  json_int_t number = json_integer_value(json_object_get(object, name));
  return (uint32_t)MINIMUM(MAXIMUM(number, 0), INT32_MAX);
}

void client_set_origins(const json_t *arguments) {
  line_offset = json_is_false(json_object_get(arguments, "linesStartAt1"));
  column_offset = json_is_false(json_object_get(arguments, "columnsStartAt1"));
}

json_int_t client_line(uint32_t line) { return (json_int_t)line - line_offset; }
json_int_t client_first_column(void) { return 1 - column_offset; }

uint32_t client_read_line(const json_t *line) {
  json_int_t number = json_is_integer(line) ? json_integer_value(line) : -1;
  return number >= 0 && number < INT32_MAX ? (uint32_t)(number + line_offset) : 0;
}

// ---- Sending ----

bool client_has_gone(void) { return has_gone; }

static void send_message(json_t *message, json_t *body) {
  json_object_set_new(message, "seq", json_integer(++last_sequence));
  if (body) json_object_set_new(message, "body", body);
  char *text = must_have(json_dumps(message, JSON_COMPACT));
  has_gone |= printf("Content-Length: %zu\r\n\r\n%s", strlen(text), text) < 0 || fflush(stdout);
  free(text);
  json_decref(message);
}

static json_t *begin_response(const Request *request, bool is_success) {
  return json_pack("{s:s, s:I, s:b, s:s}", "type", "response", "request_seq", request->sequence,
                   "success", is_success, "command", request->command);
}

void client_respond(const Request *request, json_t *body) {
  send_message(begin_response(request, true), body);
}

bool client_refuse(const Request *request, const char *format, ...) {
  char message[8 << 10];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  json_t *response = begin_response(request, false);
  json_object_set_new(response, "message", text_of_bytes(message, strlen(message)));
  send_message(response, json_object());
  return false;
}

void client_send_event(const char *event, json_t *body) {
  send_message(json_pack("{s:s, s:s}", "type", "event", "event", event), body);
}

void client_show(const char *category, json_t *text) {
  client_send_event("output", json_pack("{s:s, s:o}", "category", category, "output", text));
}

// ---- Receiving ----

static void complain(const char *fault) {
  client_show("console", json_sprintf("apolune-dap: passed over a message %s\n", fault));
}

static void drop(size_t size_bytes) {
  input.size_bytes -= size_bytes;
  memmove(input.bytes, input.bytes + size_bytes, input.size_bytes);
}

// The field is sought anywhere in the header, so that reading recovers after a wrong length.
static bool find_length(size_t header_bytes, size_t *length) {
  static const char field[] = "Content-Length:";
  for (size_t at = header_bytes; at-- > 0;) {
    if (at + sizeof field > header_bytes) continue;
    if (strncasecmp(input.bytes + at, field, strlen(field)) != 0) continue;
    char *start = input.bytes + at + strlen(field), *end;
    while (*start == ' ' || *start == '\t') start++;
    if (*start < '0' || *start > '9') return false;
    *length = strtoull(start, &end, 10);
    return *end == '\r';
  }
  return false;
}

static void deliver(json_t *message, RequestHandler *handler) {
  const char *type = member_text(message, "type");
  Request request = {json_integer_value(json_object_get(message, "seq")),
                     member_text(message, "command"), json_object_get(message, "arguments")};
  if (type && strcmp(type, "request") == 0 && request.command) {
    handler(&request);
  } else {
    complain(message ? "that is no request" : "that is not JSON");
  }
  json_decref(message);
}

// Returns whether there may be another.
static bool take_message(RequestHandler *handler) {
  size_t dropped_bytes = MINIMUM(unwanted_bytes, input.size_bytes);
  unwanted_bytes -= dropped_bytes;
  drop(dropped_bytes);
  const char *gap = text_find(input.bytes, input.size_bytes, "\r\n\r\n", 4);
  if (!gap) {
    if (input.size_bytes > HEADER_LIMIT_BYTES) drop(input.size_bytes - HEADER_LIMIT_BYTES);
    return false;
  }
  size_t header_bytes = (size_t)(gap - input.bytes) + 4, length = 0;
  bool has_length = find_length(header_bytes, &length);
  if (!has_length || length > MESSAGE_LIMIT_BYTES) {
    complain(has_length ? "that is too large" : "with no Content-Length");
    unwanted_bytes = has_length ? length : 0;
    drop(header_bytes);
    return true;
  }
  if (input.size_bytes - header_bytes < length) return false;
  json_t *message = json_loadb(input.bytes + header_bytes, length, JSON_ALLOW_NUL, NULL);
  drop(header_bytes + length);
  deliver(message, handler);
  return true;
}

void client_receive(RequestHandler *handler) {
  char piece[16 << 10];
  ssize_t count = read(STDIN_FILENO, piece, sizeof piece);
  has_gone |= count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
  if (count <= 0) return;
  if (!byte_buffer_append(&input, piece, (size_t)count)) must_have(NULL);
  while (take_message(handler)) continue;
}
