#include "adapter/breakpoints.h"

#include <stdlib.h>

#include "adapter/sources.h"
#include "adapter/wire.h"
#include "debugger/places.h"

static const char NO_CODE[] = "there is no code on or after this line";

typedef struct Hits {
  uint32_t first;
  uint32_t last;
  uint32_t period;
} Hits;

typedef struct SetBreakpoint {
  struct SetBreakpoint *next;
  uint32_t id;
  json_t *source;  // as the client gave these two
  json_t *settings;
  char *path;  // real, or empty
  uint32_t script_id;
  uint32_t wanted_line;
  Hits hits;
  uint32_t line;        // where it is verified to be, or 0
  const char *message;  // why it is not
  bool is_valid;        // so the agent is given it
  bool is_announced;    // the client knows its id
} SetBreakpoint;

static SetBreakpoint *first;
static uint32_t last_id;
static ErrorFilter error_filter;

// ---- Telling the agent ----

static void add_member(Packet *packet, const json_t *object, const char *name) {
  const char *text = member_text(object, name);
  packet_add_text(packet, text && text[strspn(text, " \t\n")] ? text : "");
}

static void send_breakpoint(const SetBreakpoint *breakpoint) {
  if (!breakpoint->is_valid) return;
  Packet packet = wire_begin(PACKET_ADD_BREAKPOINT, 0);
  packet_add_number(&packet, breakpoint->id);
  packet_add_text(&packet, breakpoint->path);
  packet_add_number(&packet, breakpoint->script_id);
  packet_add_number(&packet, breakpoint->wanted_line);
  packet_add_number(&packet, breakpoint->hits.first);
  packet_add_number(&packet, breakpoint->hits.last);
  packet_add_number(&packet, breakpoint->hits.period);
  add_member(&packet, breakpoint->settings, "condition");
  add_member(&packet, breakpoint->settings, "logMessage");
  wire_send(&packet);
}

static void apply(void) {
  Packet packet = wire_begin(PACKET_APPLY, 0);
  packet_add_number(&packet, error_filter);
  wire_tell(&packet);
}

void breakpoints_send_all(void) {
  for (const SetBreakpoint *each = first; each; each = each->next) send_breakpoint(each);
  apply();
}

// ---- Telling the client ----

static json_t *describe(const SetBreakpoint *breakpoint) {
  uint32_t line = breakpoint->line ? breakpoint->line : breakpoint->wanted_line;
  return json_pack("{s:I, s:b, s:o*, s:O, s:s*}", "id", (json_int_t)breakpoint->id, "verified",
                   breakpoint->line != 0, "line", line ? json_integer(client_line(line)) : NULL,
                   "source", breakpoint->source, "message",
                   breakpoint->line ? NULL : breakpoint->message);
}

static SetBreakpoint *find(uint32_t id) {
  SetBreakpoint *breakpoint = first;
  while (breakpoint && breakpoint->id != id) breakpoint = breakpoint->next;
  return breakpoint;
}

void breakpoints_note_bound(PacketReader *report) {
  SetBreakpoint *breakpoint = find(packet_read_number(report));
  uint32_t line = packet_read_number(report);
  if (!breakpoint) return;
  bool is_news = breakpoint->is_announced && line != breakpoint->line;
  breakpoint->line = line;
  breakpoint->message = NO_CODE;
  if (!is_news) return;
  client_send_event("breakpoint", json_pack("{s:s, s:o}", "reason", "changed", "breakpoint",
                                            describe(breakpoint)));
}

void breakpoints_note_log(PacketReader *report) {
  const SetBreakpoint *breakpoint = find(packet_read_number(report));
  bool is_failure = packet_read_number(report);
  PacketText text = packet_read_text(report);
  json_t *words = text_of_bytes(text.bytes, text.length);
  json_t *output = json_sprintf("%s%s\n", is_failure ? "A breakpoint's expression failed: " : "",
                                json_string_value(words));
  json_decref(words);
  client_send_event("output",
                    json_pack("{s:s, s:o, s:O*, s:o*}", "category", "console", "output", output,
                              "source", breakpoint ? breakpoint->source : NULL, "line",
                              breakpoint ? json_integer(client_line(breakpoint->line)) : NULL));
}

// ---- Setting ----

static bool read_hits(const char *text, Hits *hits) {
  *hits = (Hits){0, UINT32_MAX, 1};
  text = text ? text + strspn(text, " ") : "";
  if (!*text) return true;
  char relation[3] = "", *end;
  size_t relation_bytes = strspn(text, "=<>%");
  if (relation_bytes >= sizeof relation) return false;
  memcpy(relation, text, relation_bytes);
  long long read = strtoll(text + relation_bytes, &end, 10);
  if (end == text + relation_bytes || end[strspn(end, " ")] || read < 0 || read > INT32_MAX) {
    return false;
  }
  uint32_t count = (uint32_t)read;
  if (!*relation || !strcmp(relation, "=") || !strcmp(relation, "==")) {
    hits->first = hits->last = count;
  } else if (!strcmp(relation, ">") || !strcmp(relation, ">=")) {
    hits->first = count + !relation[1];
  } else if (count && (!strcmp(relation, "<") || !strcmp(relation, "<="))) {
    hits->last = count - !relation[1];
  } else {
    hits->period = strcmp(relation, "%") == 0 ? count : 0;
  }
  return hits->period;
}

static size_t valid_count(const SetBreakpoint *list) {
  size_t count = 0;
  for (; list; list = list->next) count += list->is_valid;
  return count;
}

// What the breakpoints of one request have in common.
typedef struct Setting {
  json_t *source;
  char path[PATH_MAX];
  uint32_t script_id;
  Script *script;      // our own, or NULL
  SetBreakpoint *old;  // the source's, which are out of the list meanwhile
} Setting;

static SetBreakpoint *make(const Setting *setting, json_t *settings) {
  SetBreakpoint *made = must_have(malloc(sizeof *made));
  *made = (SetBreakpoint){.id = ++last_id,
                          .source = json_incref(setting->source),
                          .settings = json_incref(settings),
                          .path = must_have(strdup(setting->path)),
                          .script_id = setting->script_id,
                          .wanted_line = client_read_line(json_object_get(settings, "line"))};
  if (!made->wanted_line) {
    made->message = "there is no such line";
  } else if (!read_hits(member_text(settings, "hitCondition"), &made->hits)) {
    made->message = "a hit condition is a count, perhaps after one of == > >= < <= %";
  } else if (valid_count(first) + valid_count(setting->old) >= BREAKPOINT_LIMIT) {
    made->message = "there are too many breakpoints";
  } else {
    made->is_valid = true;
    made->message = setting->script ? NO_CODE : "the program has not loaded this source";
    if (setting->script) {
      made->line =
          (uint32_t)script_next_line_with_code(setting->script, (int32_t)made->wanted_line);
    }
  }
  send_breakpoint(made);
  return made;
}

static void discard(SetBreakpoint *breakpoint) {
  Packet packet = wire_begin(PACKET_REMOVE_BREAKPOINT, 0);
  packet_add_number(&packet, breakpoint->id);
  wire_send(&packet);
  json_decref(breakpoint->source);
  json_decref(breakpoint->settings);
  free(breakpoint->path);
  free(breakpoint);
}

// One that has not changed keeps its id and its count of hits.
static SetBreakpoint *reuse_or_make(Setting *setting, json_t *settings) {
  SetBreakpoint **link = &setting->old;
  while (*link && !json_equal((*link)->settings, settings)) link = &(*link)->next;
  SetBreakpoint *kept = *link;
  if (!kept) return make(setting, settings);
  *link = kept->next;
  kept->next = NULL;
  return kept;
}

// Returns the end of the list.
static SetBreakpoint **set_old_aside(Setting *setting) {
  SetBreakpoint **link = &first;
  for (SetBreakpoint *each; (each = *link);) {
    if (each->script_id == setting->script_id && strcmp(each->path, setting->path) == 0) {
      *link = each->next;
      each->next = setting->old;
      setting->old = each;
    } else {
      link = &each->next;
    }
  }
  return link;
}

// Old clients give only a list of lines.
static json_t *list_settings(const json_t *arguments) {
  json_t *given = json_object_get(arguments, "breakpoints"), *line;
  if (given) return json_incref(given);
  json_t *list = json_array(), *lines = json_object_get(arguments, "lines");
  size_t index;
  json_array_foreach(lines, index, line) {
    json_array_append_new(list, json_pack("{s:O}", "line", line));
  }
  return list;
}

static void replace(Setting *setting, SetBreakpoint **end, json_t *list) {
  size_t index;
  json_t *settings;
  json_array_foreach(list, index, settings) {
    *end = reuse_or_make(setting, settings);
    end = &(*end)->next;
  }
  for (SetBreakpoint *unwanted; (unwanted = setting->old); discard(unwanted)) {
    setting->old = unwanted->next;
  }
  json_decref(list);
}

void breakpoints_set(const Request *request) {
  Setting setting = {json_object_get(request->arguments, "source")};
  const char *path = member_text(setting.source, "path");
  setting.script_id = member_count(setting.source, "sourceReference");
  if (!setting.script_id) {
    if (!path || !*path) return (void)client_refuse(request, "the source has no path");
    sources_resolve(path, setting.path);
    setting.script = sources_compile(setting.path);
  }
  SetBreakpoint **added = set_old_aside(&setting);
  replace(&setting, added, list_settings(request->arguments));
  if (setting.script) owner_release(&setting.script->owner);
  apply();
  json_t *answers = json_array();
  for (SetBreakpoint *each = *added; each; each = each->next) {
    each->is_announced = true;
    json_array_append_new(answers, describe(each));
  }
  client_respond(request, json_pack("{s:o}", "breakpoints", answers));
}

// ---- Errors ----

static const struct {
  const char *name;
  const char *label;
} filters[] = {
    [ERRORS_UNCAUGHT] = {"uncaught", "Uncaught errors"}, [ERRORS_ALL] = {"all", "All errors"}};

json_t *breakpoints_error_filters(void) {
  json_t *list = json_array();
  for (ErrorFilter filter = ERRORS_ALL; filter != ERRORS_NONE; filter--) {
    json_array_append_new(list,
                          json_pack("{s:s, s:s, s:b}", "filter", filters[filter].name, "label",
                                    filters[filter].label, "default", filter == ERRORS_UNCAUGHT));
  }
  return list;
}

static ErrorFilter find_filter(const char *name) {
  ErrorFilter filter = name ? ERRORS_ALL : ERRORS_NONE;
  while (filter != ERRORS_NONE && strcmp(name, filters[filter].name) != 0) filter--;
  return filter;
}

void breakpoints_set_error_filters(const Request *request) {
  json_t *answers = json_array(), *names = json_object_get(request->arguments, "filters"), *name;
  size_t index;
  error_filter = ERRORS_NONE;
  json_array_foreach(names, index, name) {
    ErrorFilter filter = find_filter(json_string_value(name));
    error_filter = MAXIMUM(error_filter, filter);
    json_array_append_new(answers, json_pack("{s:b}", "verified", filter != ERRORS_NONE));
  }
  apply();
  client_respond(request, json_pack("{s:o}", "breakpoints", answers));
}
