#include "debugger/breakpoints.h"

#include "debugger/places.h"

// A script's `bindings` are an array of these.
typedef struct Binding {
  uint32_t breakpoint_id;
  int32_t line;
} Binding;

static const Binding *bindings_of(const DebuggedScript *record) {
  return (const Binding *)(const void *)record->bindings.bytes;
}

static size_t binding_count(const DebuggedScript *record) {
  return record->bindings.size_bytes / sizeof(Binding);
}

// ---- The list ----

static void destroy(Owner *owner) {
  Breakpoint *breakpoint = CONTAINER_OF(owner, Breakpoint, owner);
  byte_buffer_free(&breakpoint->packet);
  memory_free(MEMORY_SCRATCH, breakpoint, sizeof *breakpoint);
}

bool breakpoints_add(Breakpoints *breakpoints, ByteBuffer *packet) {
  PacketReader reader = packet_open(packet);
  Breakpoint read = {{.count = 1, .destroy = destroy}, .packet = *packet, .reported_line = -1};
  read.id = packet_read_number(&reader);
  read.path = packet_read_text(&reader);
  read.script_id = packet_read_number(&reader);
  read.line = (int32_t)packet_read_number(&reader);
  read.first_hit = packet_read_number(&reader);
  read.last_hit = packet_read_number(&reader);
  read.hit_period = packet_read_number(&reader);
  read.condition = packet_read_text(&reader);
  read.log_message = packet_read_text(&reader);
  if (reader.has_failed || read.line < 1 || !read.hit_period) return false;
  if (breakpoints->count == BREAKPOINT_LIMIT) return false;
  Breakpoint *added = memory_allocate(MEMORY_SCRATCH, sizeof *added);
  if (!added) return false;
  *added = read;
  *packet = (ByteBuffer){0};
  Breakpoint **end = &breakpoints->first;
  while (*end) end = &(*end)->next;
  *end = added;
  breakpoints->count++;
  return true;
}

void breakpoints_remove(Breakpoints *breakpoints, uint32_t id) {
  Breakpoint **link = &breakpoints->first;
  while (*link && (*link)->id != id) link = &(*link)->next;
  Breakpoint *removed = *link;
  if (!removed) return;
  *link = removed->next;
  breakpoints->count--;
  owner_release(&removed->owner);
}

void breakpoints_remove_all(Breakpoints *breakpoints) {
  while (breakpoints->first) breakpoints_remove(breakpoints, breakpoints->first->id);
}

// ---- Binding ----

static bool belongs_in(const Breakpoint *breakpoint, const DebuggedScript *record) {
  if (!breakpoint->path.length) return breakpoint->script_id == record->id;
  if (*record->path) return strcmp(record->path, breakpoint->path.bytes) == 0;
  const String *chunk_name = record->script->chunk_name;
  return chunk_name && chunk_name_suggests(chunk_name->bytes, breakpoint->path.bytes);
}

static bool has_bound_line(const DebuggedScript *record, const FunctionInfo *info) {
  for (size_t i = 0; i < binding_count(record); i++) {
    if (function_has_line(info, bindings_of(record)[i].line)) return true;
  }
  return false;
}

static bool update_traps(const DebuggedScript *record) {
  bool has_trapped = false;
  for (uint32_t i = 0; i < record->script->function_count; i++) {
    FunctionInfo *info = record->script->functions[i];
    bool is_wanted = has_bound_line(record, info);
    if (is_wanted == function_is_trapped(info)) continue;
    if (is_wanted) {
      has_trapped |= function_trap(info);
    } else {
      function_untrap(info);
    }
  }
  return has_trapped;
}

bool breakpoints_bind(const Breakpoints *breakpoints, DebuggedScript *record,
                      BindingReport *report) {
  bool had_any = binding_count(record);
  record->bindings.size_bytes = 0;
  ByteBuffer lines = {0};
  for (Breakpoint *breakpoint = breakpoints->first; breakpoint; breakpoint = breakpoint->next) {
    if (!belongs_in(breakpoint, record)) continue;
    Binding binding = {breakpoint->id,
                       script_next_line_with_code(record->script, breakpoint->line)};
    bool is_bound = binding.line &&
                    byte_buffer_append(&lines, &binding.line, sizeof binding.line) &&
                    byte_buffer_append(&record->bindings, &binding, sizeof binding);
    int32_t line = is_bound ? binding.line : 0;
    // Several scripts may have one file's name, and a breakpoint that any of them has is good.
    if (line == breakpoint->reported_line || (!line && breakpoint->reported_line > 0)) continue;
    breakpoint->reported_line = line;
    report(breakpoint);
  }
  if (!had_any && !lines.size_bytes) return false;
  bool has_new_lines = debugged_script_set_lines(record, &lines) && binding_count(record);
  return update_traps(record) || has_new_lines;
}

Breakpoint *breakpoints_find(const Breakpoints *breakpoints, const DebuggedScript *record,
                             int32_t line, size_t *cursor) {
  while (*cursor < binding_count(record)) {
    Binding binding = bindings_of(record)[(*cursor)++];
    Breakpoint *found = binding.line == line ? breakpoints->first : NULL;
    while (found && found->id != binding.breakpoint_id) found = found->next;
    if (!found) continue;
    owner_retain(&found->owner);
    return found;
  }
  return NULL;
}
