// Sums samples into a tree of stacks. A stack is its caller's stack plus one function, so adding a
// sample is one hash lookup for each frame.
#include "vm/profile/profile.h"

#include "model/signature.h"

// What tells one function from another, in every isolate.
static uint64_t identity_of(const Value *function) {
  if (function->tag == TAG_CLOSURE) return function->as.closure->function_id;
  if (function->tag == TAG_C_FUNCTION) return function->as.bits;
  const CClosure *closure = function->as.c_closure;
  return closure->is_typed ? closure->upvalues[TYPED_FUNCTION].as.bits
                           : (uintptr_t)closure->function;
}

// Ids are used again, and functions may have none, so a Lua function's also goes with a hash of its
// place. That is never 0, which stands for C.
static uint32_t identity_kind_of(const FunctionInfo *info) {
  return (info->script->source.hash + 2 * info->index) | 1;
}

static uint32_t index_of_function(Profile *profile, const lua_State *L, Frame frame) {
  Arena *arena = &profile->arena;
  bool is_lua = frame_is_lua(frame.base);
  uintptr_t *place = word_map_place(arena, &profile->function_indexes, identity_of(frame.base - 1),
                                    is_lua ? identity_kind_of(frame_info(frame.base)) : 0);
  if (!*place) {
    ProfileFunction *added = ARENA_NEW(arena, ProfileFunction, 1);
    added->position = is_lua ? label_of_position(frame_info(frame.base), -1) : label_of_text("[C]");
    if (is_lua && frame_info(frame.base)->first_line == 0)
      added->name = label_of_text("main chunk");
    VECTOR_PUSH(arena, profile->functions, added);
    *place = (uintptr_t)profile->functions.count;
  }
  ProfileFunction *function = profile->functions.items[*place - 1];
  const char *name = function->name.text[0] ? NULL : frame_name(L, frame).name;
  if (name && strcmp(name, "?") != 0) function->name = label_of_text(name);
  return (uint32_t)*place - 1;
}

// Innermost first. Returns how many there are.
static int list_functions(Profile *profile, const lua_State *L, Frame frame, uint32_t *indexes) {
  int count = 0;
  while (count < PROFILE_DEPTH_LIMIT) {
    if (frame_skip_placeholders(L, &frame)) {
      indexes[count++] = index_of_function(profile, L, frame);
      frame_step_out(L, &frame);
    } else if ((L = L->resumer)) {
      frame = frame_innermost(L);
    } else {
      break;
    }
  }
  return count;
}

static ProfileStack *extend(Profile *profile, const ProfileStack *caller, uint32_t index) {
  Arena *arena = &profile->arena;
  uintptr_t *place = word_map_place(arena, &profile->known_stacks, (uintptr_t)caller, index);
  if (!*place) {
    ProfileStack *added = ARENA_NEW(arena, ProfileStack, 1);
    *added = (ProfileStack){caller, profile->functions.items[index], 0};
    VECTOR_PUSH(arena, profile->stacks, added);
    *place = (uintptr_t)added;
  }
  return (ProfileStack *)*place;
}

// This is a function of its own because its caller uses _setjmp(), which would keep every variable
// here in memory.
static NOINLINE void add(Profile *profile, const lua_State *L, Frame frame, uint64_t ticks,
                         bool is_compiled) {
  uint32_t indexes[PROFILE_DEPTH_LIMIT];
  ProfileStack *stack = NULL;
  for (int i = list_functions(profile, L, frame, indexes); i-- > 0;) {
    stack = extend(profile, stack, indexes[i]);
  }
  if (!stack) return;
  profile->sample_count++;
  profile->ticks += ticks;
  stack->ticks += ticks;
  stack->function->self_ticks += ticks;
  if (is_compiled) stack->function->compiled_ticks += ticks;
  for (const ProfileStack *each = stack; each; each = each->caller) {
    if (each->function->last_sample != profile->sample_count) each->function->total_ticks += ticks;
    each->function->last_sample = profile->sample_count;
  }
}

void profile_add(Profile *profile, const lua_State *L, Frame frame, uint64_t ticks,
                 bool is_compiled) {
  jmp_buf on_exhausted;
  profile->arena.on_exhausted = &on_exhausted;
  if (_setjmp(on_exhausted) == 0) add(profile, L, frame, ticks, is_compiled);
  profile->arena.on_exhausted = NULL;
}

void profile_clear(Profile *profile) {
  arena_release(&profile->arena);
  *profile = (Profile){0};
}
