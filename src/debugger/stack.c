#include "debugger/stack.h"

#include "front/compile.h"
#include "front/function_names.h"
#include "model/debugged_scripts.h"
#include "vm/coroutine.h"

// ---- Walking ----

// Starts at the innermost function of `thread`, or of the first of its resumers that has one.
static bool enter_thread(lua_State *thread, StackWalk *walk) {
  for (; thread; thread = coroutine_resumer(thread)) {
    *walk = (StackWalk){thread, frame_innermost(thread), 0};
    if (frame_skip_placeholders(thread, &walk->frame)) return true;
  }
  return false;
}

static bool step_out(StackWalk *walk) {
  walk->level++;
  return (frame_step_out(walk->thread, &walk->frame) &&
          frame_skip_placeholders(walk->thread, &walk->frame)) ||
         enter_thread(coroutine_resumer(walk->thread), walk);
}

static bool skip_c_functions(StackWalk *walk) {
  while (!frame_is_lua(walk->frame.base)) {
    if (!step_out(walk)) return false;
  }
  return true;
}

static bool has_lua_function(StackWalk walk) { return skip_c_functions(&walk); }

bool stack_find(lua_State *L, uint32_t number, StackWalk *walk) {
  if (!enter_thread(L, walk) || !skip_c_functions(walk)) return false;
  for (; number; number--) {
    if (!step_out(walk)) return false;
  }
  return has_lua_function(*walk);
}

bool stack_lets_error_escape(lua_State *L) {
  Value *protected;
  while (!(protected = frame_find_protected(L)) && L->resume_kind == RESUME_BY_WRAP &&
         coroutine_resumer(L)) {
    L = coroutine_resumer(L);
  }
  StackWalk under = {L, {.base = protected}, 0};
  bool has_frames = protected ? step_out(&under) : enter_thread(coroutine_resumer(L), &under);
  bool is_by_host = protected ? link_kind(frame_link(protected)) == LINK_HOST_PROTECTED
                              : !coroutine_resumer(L) || L->resume_kind == RESUME_BY_HOST;
  return is_by_host && !(has_frames && has_lua_function(under));
}

// ---- Titles ----

// The definition comes first, since a frame that was tail-called or called from C has no other
// name.
void stack_title(const StackWalk *walk, char title[static FRAME_TITLE_BYTES]) {
  const FunctionInfo *info = frame_is_lua(walk->frame.base) ? frame_info(walk->frame.base) : NULL;
  VariableName called = frame_name(walk->thread, walk->frame);
  FunctionName defined = info ? function_defined_name(info) : (FunctionName){0};
  if (info && !info->first_line) {
    snprintf(title, FRAME_TITLE_BYTES, "main chunk");
  } else if (defined.length) {
    int length = (int)MINIMUM(defined.length, FRAME_TITLE_BYTES - 1);
    snprintf(title, FRAME_TITLE_BYTES, "%.*s", length, defined.start);
  } else if (called.kind) {
    snprintf(title, FRAME_TITLE_BYTES, "%s", called.name);
  } else if (info) {
    snprintf(title, FRAME_TITLE_BYTES, "function at line %d", info->first_line);
  } else {
    snprintf(title, FRAME_TITLE_BYTES, "C function");
  }
}

// ---- Listing ----

// A chunk that was loaded from a string has all its text for a name.
static void add_chunk_name(Packet *reply, const String *name) {
  char short_name[LUA_IDSIZE] = "?";
  if (name) chunk_short_name(name->bytes, name->length, short_name);
  bool is_of_file = name && name->bytes[0] == '@' && name->length < PATH_MAX;
  packet_add_text(reply, is_of_file ? name->bytes : short_name);
}

static void add_frame(Packet *reply, const StackWalk *walk) {
  char title[FRAME_TITLE_BYTES];
  stack_title(walk, title);
  packet_add_text(reply, title);
  int line = frame_line(&walk->frame);
  packet_add_number(reply, (uint32_t)MAXIMUM(line, 0));
  const Script *script = line > 0 ? frame_info(walk->frame.base)->script : NULL;
  const DebuggedScript *record = script ? LOAD_ACQUIRE(script->debugged) : NULL;
  packet_add_number(reply, record ? record->id : 0);
  packet_add_text(reply, record ? record->path : "");
  add_chunk_name(reply, script ? script->chunk_name : NULL);
}

static uint32_t count_frames(lua_State *L) {
  uint32_t total = 0;
  StackWalk walk;
  bool has_more = stack_find(L, 0, &walk);
  for (uint32_t number = 1; has_more; number++, has_more = step_out(&walk)) {
    if (frame_is_lua(walk.frame.base)) total = number;
  }
  return total;
}

void stack_list(lua_State *L, uint32_t first, uint32_t count, Packet *reply) {
  uint32_t total = count_frames(L);
  packet_add_number(reply, total);
  StackWalk walk;
  if (!stack_find(L, first, &walk)) return;
  for (count = MINIMUM(MINIMUM(count, LISTING_LIMIT), total - first); count; count--) {
    add_frame(reply, &walk);
    step_out(&walk);
  }
}
