// The *client* is the editor, which speaks the Debug Adapter Protocol on our standard input and
// output. This file frames its messages. A message that is malformed or too large is reported and
// passed over.
//
// The adapter serves one client and one program, so each of its modules keeps its state in statics.
// It ends if it runs out of memory. A function that takes JSON to send takes over the reference.
#pragma once

#include <jansson.h>

#include "base/attributes.h"

typedef struct Request {
  json_int_t sequence;
  const char *command;
  json_t *arguments;  // may be NULL, which Jansson reads as having no members
} Request;

// It must answer the request, once.
typedef void RequestHandler(const Request *request);

// Reads what has arrived, and hands each whole request to `handler`.
void client_receive(RequestHandler *handler);

// Whether it has closed either stream.
bool client_has_gone(void);

// `body` may be NULL.
void client_respond(const Request *request, json_t *body);
void client_send_event(const char *event, json_t *body);

// It returns false, for a caller that says so when it has refused.
bool client_refuse(const Request *request, const char *format, ...) PRINTF_LIKE(2);

// Sends an `output` event.
void client_show(const char *category, json_t *text);

// ---- Values ----

// A string in which U+FFFD stands for each byte that is not UTF-8.
json_t *text_of_bytes(const char *bytes, size_t length);

// The member of that name, or NULL if it is missing or no string.
const char *member_text(const json_t *object, const char *name);

// Likewise, with 0 for all but a positive integer. One that is too large gives INT32_MAX.
uint32_t member_count(const json_t *object, const char *name);

// Lua counts lines from 1, and a client may count from 0. It says so in its `initialize`.
void client_set_origins(const json_t *arguments);
json_int_t client_line(uint32_t line);
json_int_t client_first_column(void);

// The line that a client means; 0 if it is none.
uint32_t client_read_line(const json_t *line);

// Ends the adapter if `block` is NULL, and otherwise returns it.
void *must_have(void *block);
