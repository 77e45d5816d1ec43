#include "adapter/inspection.h"

#include "adapter/sources.h"
#include "adapter/threads.h"
#include "adapter/wire.h"

// ---- References ----

// What a frame's id or a `variablesReference` stands for. It is good until its thread goes on.
typedef struct Referent {
  uint32_t thread;
  uint32_t stop_number;
  uint32_t frame;  // from which it was reached, and in which a new value is evaluated
  ContainerKind kind;
  uint32_t handle;  // for CONTAINER_VALUE
} Referent;

static ByteBuffer referents;    // an array
static uint32_t dropped_count;  // of those before it, whose numbers are not used again soon

static uint32_t referent_count(void) { return (uint32_t)(referents.size_bytes / sizeof(Referent)); }

static const Referent *referent_at(uint32_t index) {
  return (const Referent *)(const void *)referents.bytes + index;
}

static bool is_current(const Referent *referent) {
  return threads_stop_number(referent->thread) == referent->stop_number;
}

static void drop_stale_referents(void) {
  for (uint32_t i = 0; i < referent_count(); i++) {
    if (is_current(referent_at(i))) return;
  }
  dropped_count = (dropped_count + referent_count()) % (INT32_MAX / 2);
  referents.size_bytes = 0;
}

static json_int_t refer(Referent referent) {
  if (!byte_buffer_append(&referents, &referent, sizeof referent)) must_have(NULL);
  return dropped_count + referent_count();
}

// Each of these returns false if it has refused the request.

static bool read_reference(const Request *request, const char *member, Referent *referent) {
  uint32_t index = member_count(request->arguments, member) - dropped_count - 1;
  if (index >= referent_count() || !is_current(referent_at(index))) {
    client_refuse(request, "`%s` names nothing in a thread that is stopped", member);
    return false;
  }
  *referent = *referent_at(index);
  return true;
}

static bool find_top_frame(const Request *request, uint32_t thread, Referent *referent) {
  drop_stale_referents();
  *referent = (Referent){thread, threads_stop_number(thread)};
  return referent->stop_number || client_refuse(request, "notStopped");
}

static bool ask(const Request *request, Packet *packet, PacketReader *reply) {
  const char *failure = wire_ask(packet, reply);
  return !failure || client_refuse(request, "%s", failure);
}

// ---- Frames ----

static json_t *read_string(PacketReader *reply) {
  PacketText text = packet_read_text(reply);
  return text_of_bytes(text.bytes, text.length);
}

// A client asks for everything by a count of 0.
static uint32_t member_page(const json_t *arguments, const char *name) {
  uint32_t count = member_count(arguments, name);
  return count ? count : UINT32_MAX;
}

static json_t *read_frame(PacketReader *reply, Referent frame) {
  json_t *name = read_string(reply);
  uint32_t line = packet_read_number(reply);
  uint32_t script_id = packet_read_number(reply);
  PacketText path = packet_read_text(reply);
  PacketText chunk_name = packet_read_text(reply);
  json_t *source = script_id ? sources_describe(script_id, path, chunk_name) : NULL;
  return json_pack("{s:I, s:o, s:I, s:I, s:o*, s:s*}", "id", refer(frame), "name", name, "line",
                   source ? client_line(line) : 0, "column", source ? client_first_column() : 0,
                   "source", source, "presentationHint", source ? NULL : "subtle");
}

void inspect_stack(const Request *request) {
  Referent frame;
  if (!find_top_frame(request, member_count(request->arguments, "threadId"), &frame)) return;
  frame.frame = member_count(request->arguments, "startFrame");
  Packet packet = wire_begin(PACKET_STACK, frame.thread);
  packet_add_number(&packet, frame.frame);
  packet_add_number(&packet, member_page(request->arguments, "levels"));
  PacketReader reply;
  if (!ask(request, &packet, &reply)) return;
  json_int_t total = packet_read_number(&reply);
  json_t *frames = json_array();
  for (; packet_has_more(&reply); frame.frame++)
    json_array_append_new(frames, read_frame(&reply, frame));
  client_respond(request, json_pack("{s:o, s:I}", "stackFrames", frames, "totalFrames", total));
}

void inspect_scopes(const Request *request) {
  static const char *const names[] = {[CONTAINER_LOCALS] = "Locals",
                                      [CONTAINER_UPVALUES] = "Upvalues",
                                      [CONTAINER_GLOBALS] = "Globals"};
  Referent scope;
  if (!read_reference(request, "frameId", &scope)) return;
  json_t *scopes = json_array();
  for (scope.kind = 0; scope.kind < COUNT_OF(names); scope.kind++) {
    json_array_append_new(
        scopes, json_pack("{s:s, s:I, s:b, s:s*}", "name", names[scope.kind], "variablesReference",
                          refer(scope), "expensive", scope.kind == CONTAINER_GLOBALS,
                          "presentationHint", scope.kind == CONTAINER_LOCALS ? "locals" : NULL));
  }
  client_respond(request, json_pack("{s:o}", "scopes", scopes));
}

// ---- Variables ----

// Reads all of a variable but its name. The protocol has two words for the text of its value.
static json_t *read_value(PacketReader *reply, Referent parent, const char *value_member) {
  json_t *variable = json_pack("{s:o}", value_member, read_string(reply));
  PacketText type = packet_read_text(reply);
  if (type.length) json_object_set_new(variable, "type", text_of_bytes(type.bytes, type.length));
  parent.kind = CONTAINER_VALUE;
  parent.handle = packet_read_number(reply);
  json_object_set_new(variable, "variablesReference",
                      json_integer(parent.handle ? refer(parent) : 0));
  uint32_t indexed = packet_read_number(reply);
  uint32_t named = packet_read_number(reply);
  if (indexed) json_object_set_new(variable, "indexedVariables", json_integer(indexed));
  if (indexed || named) json_object_set_new(variable, "namedVariables", json_integer(named));
  return variable;
}

static void respond_with_value(const Request *request, Packet *packet, Referent parent,
                               const char *value_member) {
  PacketReader reply;
  if (!ask(request, packet, &reply)) return;
  packet_read_text(&reply);
  client_respond(request, read_value(&reply, parent, value_member));
}

static Packet begin_on_container(PacketKind kind, const Referent *container) {
  Packet packet = wire_begin(kind, container->thread);
  packet_add_number(&packet, container->kind);
  packet_add_number(&packet,
                    container->kind == CONTAINER_VALUE ? container->handle : container->frame);
  return packet;
}

static void add_member(Packet *packet, const Request *request, const char *name) {
  const json_t *text = json_object_get(request->arguments, name);
  packet_add_bytes(packet, json_string_value(text), json_string_length(text));
}

static ChildFilter read_filter(const char *name) {
  if (!name) return CHILDREN_ALL;
  return strcmp(name, "indexed") == 0 ? CHILDREN_INDEXED : CHILDREN_NAMED;
}

void inspect_variables(const Request *request) {
  Referent container;
  if (!read_reference(request, "variablesReference", &container)) return;
  Packet packet = begin_on_container(PACKET_VARIABLES, &container);
  packet_add_number(&packet, read_filter(member_text(request->arguments, "filter")));
  packet_add_number(&packet, member_count(request->arguments, "start"));
  packet_add_number(&packet, member_page(request->arguments, "count"));
  PacketReader reply;
  if (!ask(request, &packet, &reply)) return;
  json_t *variables = json_array();
  while (packet_has_more(&reply)) {
    json_t *name = read_string(&reply), *variable = read_value(&reply, container, "value");
    json_object_set_new(variable, "name", name);
    json_array_append_new(variables, variable);
  }
  client_respond(request, json_pack("{s:o}", "variables", variables));
}

void inspect_assign(const Request *request) {
  Referent container;
  if (!read_reference(request, "variablesReference", &container)) return;
  Packet packet = begin_on_container(PACKET_ASSIGN, &container);
  packet_add_number(&packet, container.frame);
  add_member(&packet, request, "name");
  add_member(&packet, request, "value");
  respond_with_value(request, &packet, container, "value");
}

void inspect_evaluate(const Request *request) {
  Referent frame;
  bool has_frame = member_count(request->arguments, "frameId")
                       ? read_reference(request, "frameId", &frame)
                       : find_top_frame(request, threads_find_stopped(), &frame);
  if (!has_frame) return;
  Packet packet = wire_begin(PACKET_EVALUATE, frame.thread);
  packet_add_number(&packet, frame.frame);
  add_member(&packet, request, "expression");
  respond_with_value(request, &packet, frame, "result");
}

// ---- Sources ----

void inspect_source(const Request *request) {
  uint32_t id = member_count(json_object_get(request->arguments, "source"), "sourceReference");
  Packet packet = wire_begin(PACKET_SOURCE, 0);
  packet_add_number(&packet, id ? id : member_count(request->arguments, "sourceReference"));
  PacketReader reply;
  if (!ask(request, &packet, &reply)) return;
  client_respond(request,
                 json_pack("{s:o, s:s}", "content", read_string(&reply), "mimeType", "text/x-lua"));
}
