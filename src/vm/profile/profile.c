// Sums samples into a tree of stacks. A stack is its caller's stack plus one function, so adding a
// sample is two hash lookups for each frame.
#include "vm/profile/profile.h"

#include "front/function_names.h"
#include "model/signature.h"
#include "vm/coroutine.h"

// ---- Functions ----

// The function with this identity, which is the same in every isolate. A new one has no position.
static ProfileFunction *find_function(Profile *profile, uint64_t identity, uint32_t kind) {
  Arena *arena = &profile->arena;
  uintptr_t *place = word_map_place(arena, &profile->known_functions, identity, kind);
  if (!*place) {
    ProfileFunction *added = ARENA_NEW(arena, ProfileFunction, 1);
    added->index = (uint32_t)profile->functions.count;
    VECTOR_PUSH(arena, profile->functions, added);
    *place = (uintptr_t)added;
  }
  return (ProfileFunction *)*place;
}

// The kinds of Lua functions are all odd.
enum { KIND_OF_C = 0, KIND_OF_COLLECTOR = 2 };

// Ids are used again, and functions may have none, so a hash of its place goes with the id.
static ProfileFunction *lua_function(Profile *profile, const FunctionInfo *info) {
  ProfileFunction *function =
      find_function(profile, info->id, (info->script->source.hash + 2 * info->index) | 1);
  if (!function->position.text[0]) {
    function->position = label_of_position(info, -1);
    if (info->first_line == 0) function->name = label_of_text("main chunk");
    FunctionName defined = function_defined_name(info);
    memcpy(function->defined_name.text, defined.start,
           MINIMUM(defined.length, sizeof(ReportLabel) - 1));
  }
  return function;
}

static ProfileFunction *c_function(Profile *profile, const Value *value) {
  uint64_t address = value->as.bits;
  if (value->tag == TAG_C_CLOSURE) {
    const CClosure *closure = value->as.c_closure;
    address = closure->is_typed ? closure->upvalues[TYPED_FUNCTION].as.bits
                                : (uintptr_t)closure->function;
  }
  ProfileFunction *function = find_function(profile, address, KIND_OF_C);
  if (!function->position.text[0]) function->position = label_of_text("[C]");
  return function;
}

static ProfileFunction *collector(Profile *profile) {
  ProfileFunction *function = find_function(profile, 0, KIND_OF_COLLECTOR);
  if (!function->position.text[0]) function->position = label_of_text("[collector]");
  return function;
}

static bool lacks_name(const ProfileFunction *function) { return !function->name.text[0]; }

static void offer_name(ProfileFunction *function, VariableName name) {
  if (name.name && strcmp(name.name, "?") != 0) function->name = label_of_text(name.name);
}

// ---- Walking a stack ----

typedef struct Walk {
  Profile *profile;
  ProfileFunction *functions[PROFILE_DEPTH_LIMIT];  // innermost first
  int count;
  ProfileLine *line;  // that of the innermost Lua function
  bool is_in_c;       // there is a C function above that one
} Walk;

static ProfileLine *find_line(Profile *profile, const ProfileFunction *function,
                              const FunctionInfo *info, uint32_t pc) {
  Arena *arena = &profile->arena;
  const int32_t *lines = LOAD_ACQUIRE(info->bytecode)->lines;
  uintptr_t *place = word_map_place(arena, &profile->known_lines, (uintptr_t)function,
                                    lines ? (uint32_t)lines[pc] : 0);
  if (!*place) {
    ProfileLine *added = ARENA_NEW(arena, ProfileLine, 1);
    *added = (ProfileLine){label_of_position(info, (int32_t)pc), function};
    VECTOR_PUSH(arena, profile->lines, added);
    *place = (uintptr_t)added;
  }
  return (ProfileLine *)*place;
}

static ProfileFunction *pass_lua_function(Walk *walk, const FunctionInfo *info, uint32_t pc) {
  ProfileFunction *function = walk->functions[walk->count++] = lua_function(walk->profile, info);
  if (!walk->line) {
    walk->line = find_line(walk->profile, function, info, pc);
    walk->is_in_c = walk->count > 1;
  }
  return function;
}

// At a sample point the inlined frames are not on the stack, and the slot of the outermost function
// may be out of date too. So all come from the code's own table.
static void pass_code(Walk *walk, const Sample *sample) {
  const Code *code = sample->code;
  uint32_t pc = sample->frame.pc;
  for (uint16_t inlining = sample->inlining; inlining;) {
    const InlinedFrame *frame = &code->inlined_frames[inlining - 1];
    ProfileFunction *function = pass_lua_function(walk, frame->info, pc);
    if (frame->caller == INLINING_NONE) return;
    inlining = frame->caller;
    pc = frame->call_pc;
    const FunctionInfo *caller = inlining ? code->inlined_frames[inlining - 1].info : code->info;
    if (lacks_name(function) && !frame->is_tail_called)
      offer_name(function, callee_origin(caller, pc));
  }
  ProfileFunction *function = pass_lua_function(walk, code->info, pc);
  if (lacks_name(function)) offer_name(function, frame_name(sample->L, sample->frame));
}

static void pass_frame(Walk *walk, const lua_State *L, Frame frame) {
  ProfileFunction *function;
  if (frame_is_lua(frame.base)) {
    function = pass_lua_function(walk, frame_info(frame.base), frame.pc);
  } else {
    function = walk->functions[walk->count++] = c_function(walk->profile, frame.base - 1);
  }
  if (lacks_name(function)) offer_name(function, frame_name(L, frame));
}

static void pass_all(Walk *walk, const Sample *sample) {
  const lua_State *L = sample->L;
  Frame frame = sample->frame;
  if (sample->is_collecting) walk->functions[walk->count++] = collector(walk->profile);
  if (sample->code) {
    pass_code(walk, sample);
    frame_step_out(L, &frame);
  }
  while (walk->count < PROFILE_DEPTH_LIMIT) {
    if (frame_skip_placeholders(L, &frame)) {
      pass_frame(walk, L, frame);
      frame_step_out(L, &frame);
    } else if ((L = coroutine_resumer(L))) {
      frame = frame_innermost(L);
    } else {
      break;
    }
  }
}

// ---- Adding up ----

static ProfileStack *extend(Profile *profile, const ProfileStack *caller,
                            ProfileFunction *function) {
  Arena *arena = &profile->arena;
  uintptr_t *place =
      word_map_place(arena, &profile->known_stacks, (uintptr_t)caller, function->index);
  if (!*place) {
    ProfileStack *added = ARENA_NEW(arena, ProfileStack, 1);
    *added = (ProfileStack){caller, function, 0};
    VECTOR_PUSH(arena, profile->stacks, added);
    *place = (uintptr_t)added;
  }
  return (ProfileStack *)*place;
}

// This is a function of its own because its caller uses _setjmp(), which would keep every variable
// here in memory. No weight changes until all the allocations have succeeded.
static NOINLINE void add(Profile *profile, const Sample *sample, Weight weight) {
  Walk walk = {profile};
  pass_all(&walk, sample);
  ProfileStack *stack = NULL;
  for (int i = walk.count; i-- > 0;) stack = extend(profile, stack, walk.functions[i]);
  if (!stack) return;
  profile->sample_count++;
  profile->weight += weight;
  stack->weight += weight;
  stack->function->self += weight;
  if (sample->is_compiled) stack->function->compiled += weight;
  for (const ProfileStack *each = stack; each; each = each->caller) {
    if (each->function->last_sample != profile->sample_count) each->function->total += weight;
    each->function->last_sample = profile->sample_count;
  }
  // The line at which a collection happens to come has not caused it.
  if (!walk.line || sample->is_collecting) return;
  walk.line->self += weight;
  if (walk.is_in_c) walk.line->in_c += weight;
}

void profile_add(Profile *profile, const Sample *sample, Weight weight) {
  jmp_buf on_exhausted;
  profile->arena.on_exhausted = &on_exhausted;
  if (_setjmp(on_exhausted) == 0) add(profile, sample, weight);
  profile->arena.on_exhausted = NULL;
}

void profile_clear(Profile *profile) {
  arena_release(&profile->arena);
  *profile = (Profile){profile->kind};
}
