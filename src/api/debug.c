// The C API: the debug interface. The frame that a lua_Debug names may be another thread's
// than the one whose stack takes and gives the values.
#include "api/debug.h"

#include "api/index.h"
#include "front/compile.h"
#include "vm/allocation.h"
#include "vm/closing.h"
#include "vm/frame_handle.h"
#include "vm/frames.h"
#include "vm/generic_for.h"
#include "vm/hooks.h"
#include "vm/numeric_for.h"
#include "vm/parse_allowance.h"
#include "vm/tiering.h"

// How many upvalues of a C function the debug interface shows. A typed function shows none, because
// machine code relies on their staying as they are.
static int c_upvalues_shown(Value function) {
  bool has_any = function.tag == TAG_C_CLOSURE && !function.as.c_closure->is_typed;
  return has_any ? function.as.c_closure->upvalue_count : 0;
}

int lua_getstack(lua_State *L, int level, lua_Debug *record) {
  Frame frame;
  if (level < 0 || !frame_at_level(L, level, &frame)) return false;
  record->frame = frame_handle(L, frame.base);
  return true;
}

static lua_State *owner_of(lua_State *L, const lua_Debug *record) {
  return frame_handle_thread(L, record->frame);
}

static Frame frame_of(const lua_State *owner, const lua_Debug *record) {
  Frame frame = frame_innermost(owner);
  while (frame.base > frame_handle_base(owner, record->frame)) frame_step_out(owner, &frame);
  return frame;
}

// ---- Functions ----

void debug_describe_source(const FunctionInfo *info, lua_Debug *record) {
  const String *chunk_name = info ? info->script->chunk_name : NULL;
  record->source = chunk_name ? chunk_name->bytes : info ? "=?" : "=[C]";
  record->srclen = chunk_name ? chunk_name->length : strlen(record->source);
  record->linedefined = info ? info->first_line : -1;
  record->lastlinedefined = info ? info->last_line : -1;
  record->what = !info ? "C" : info->first_line == 0 ? "main" : "Lua";
  chunk_short_name(record->source, record->srclen, record->short_src);
}

static void describe_signature(Value function, const FunctionInfo *info, lua_Debug *record) {
  record->nups = c_upvalues_shown(function);
  if (info) record->nups = info->upvalue_count;
  record->nparams = info ? info->parameter_count : 0;
  record->isvararg = (char)(!info || info->is_vararg);
}

static void describe_transfer(const lua_State *L, const Frame *frame, lua_Debug *record) {
  bool is_hooked = frame && frame_is_hooked(L, frame->base);
  record->ftransfer = is_hooked ? L->hook_first_transfer : 0;
  record->ntransfer = is_hooked ? L->hook_transfer_count : 0;
}

static void push_active_lines(lua_State *L, FunctionInfo *info) {
  if (!info) {
    lua_pushnil(L);
    return;
  }
  const Bytecode *bytecode = ALLOCATE_OR_THROW(L, parse_lazily(L->isolate, info));
  Table *lines = vm_new_table(L, 0, 0);
  api_push(L, value_table(lines));
  for (uint32_t pc = 0; bytecode->lines && pc < bytecode->length; pc++) {
    if (bytecode->code[pc].opcode == OP_VARARG_PREPARE) continue;
    vm_raw_set_integer(L, lines, bytecode->lines[pc], value_boolean(true));
  }
}

// `frame` is NULL for a function that is not running. False for an unknown option.
static bool describe(const lua_State *L, char option, Value function, const Frame *frame,
                     lua_Debug *record) {
  const FunctionInfo *info = function.tag == TAG_CLOSURE ? function.as.closure->info : NULL;
  switch (option) {
    case 'S': debug_describe_source(info, record); return true;
    case 'u': describe_signature(function, info, record); return true;
    case 'r': describe_transfer(L, frame, record); return true;
    case 'l': record->currentline = frame ? frame_line(frame) : -1; return true;
    case 't':
#if DIALECT_COUNTS_EXTRA_ARGUMENTS
      record->extraargs = frame ? (unsigned char)frame_extra_argument_count(frame->base) : 0;
#endif
      record->istailcall =
          (char)(frame && (frame_link(frame_origin(frame->base)) & LINK_TAIL_CALLED));
      return true;
    case 'n': {
      VariableName name = frame ? frame_name(L, *frame) : (VariableName){NULL, NULL};
      record->namewhat = name.kind ? name.kind : "";
      record->name = name.kind ? name.name : NULL;
      return true;
    }
    default: return option == 'f' || option == 'L';
  }
}

int lua_getinfo(lua_State *L, const char *what, lua_Debug *record) {
  bool is_on_top = *what == '>';
  what += is_on_top;
  const lua_State *owner = is_on_top ? L : owner_of(L, record);
  Frame frame = is_on_top ? frame_innermost(L) : frame_of(owner, record);
  Value function = value_load(is_on_top ? L->top - 1 : frame.base - 1);
  bool is_valid = true;
  bool wants_function = false, wants_lines = false;
  for (const char *option = what; *option; option++) {
    wants_function |= *option == 'f';
    wants_lines |= *option == 'L';
    is_valid &= describe(owner, *option, function, is_on_top ? NULL : &frame, record);
  }
  // The function stays on the stack for as long as something may collect.
  if (!is_on_top) api_push(L, function);
  if (wants_lines)
    push_active_lines(L, function.tag == TAG_CLOSURE ? function.as.closure->info : NULL);
  if (!wants_function) {
    L->top--;
    if (wants_lines) value_copy(L->top - 1, L->top);
  }
  return is_valid;
}

// ---- Locals ----

typedef struct FoundLocal {
  const char *name;  // NULL if there is no such variable
  Value *slot;
} FoundLocal;

static FoundLocal find_local(const lua_State *owner, Frame frame, int number) {
  for (Value *base = owner->base; base > frame.base; base -= link_distance(frame_link(base))) {
    frames_complete(owner->isolate, base);
  }
  bool is_lua = frame_is_lua(frame.base);
  if (number < 0) {
    bool has_extras = is_lua && !code_makes_vararg_table(frame_bytecode(frame.base)->code);
    int count = has_extras ? frame_vararg_count(frame.base) : 0;
    if (number < -count) return (FoundLocal){NULL, NULL};
    return (FoundLocal){"(vararg)", frame.base - 1 - count + (-number - 1)};
  }
  if (number == 0 || number > frame.end - frame.base) return (FoundLocal){NULL, NULL};
  const char *name =
      is_lua ? local_variable_name(frame_bytecode(frame.base), frame.pc, number - 1) : NULL;
  if (!name) name = is_lua ? "(temporary)" : "(C temporary)";
  return (FoundLocal){name, frame.base + number - 1};
}

const char *lua_getlocal(lua_State *L, const lua_Debug *record, int number) {
  if (!record) {
    const Value *function = L->top - 1;
    if (function->tag != TAG_CLOSURE || number < 1) return NULL;
    // This may not throw, so with no memory to compile the function it has no names.
    const Bytecode *bytecode =
        ALLOCATE_OR_FAIL(L, parse_lazily(L->isolate, function->as.closure->info));
    return bytecode ? local_variable_name(bytecode, 0, number - 1) : NULL;
  }
  const lua_State *owner = owner_of(L, record);
  FoundLocal variable = find_local(owner, frame_of(owner, record), number);
  if (variable.name) api_push(L, value_load(variable.slot));
  return variable.name;
}

const char *lua_setlocal(lua_State *L, const lua_Debug *record, int number) {
  lua_State *owner = owner_of(L, record);
  Frame frame = frame_of(owner, record);
  FoundLocal variable = find_local(owner, frame, number);
  if (!variable.name) return NULL;
  Payload before = variable.slot->as;
  value_store(variable.slot, api_pop(L));
  if (frame_is_lua(frame.base)) numeric_for_note_write(&frame, variable.slot, before);
  heap_touch_thread(owner);
  upvalues_note_change(owner, variable.slot);
  generic_for_note_write(variable.slot, MINIMUM(frame.end, owner->top));
  // Machine code would not notice the change, so the frame goes on in the interpreter.
  for (Value *base = owner->base; base > frame.base; base -= link_distance(frame_link(base))) {
    frame_return_to_interpreter(owner->isolate, base);
  }
  return variable.name;
}

// ---- Upvalues ----

static Upvalue **closure_upvalue(Value function, int number) {
  if (function.tag != TAG_CLOSURE) return NULL;
  Closure *closure = function.as.closure;
  return number >= 1 && number <= closure->info->upvalue_count ? &closure->upvalues[number - 1]
                                                               : NULL;
}

static FoundLocal find_upvalue(Isolate *isolate, Value function, int number) {
  Upvalue **upvalue = closure_upvalue(function, number);
  if (upvalue) {
    const char *name = function.as.closure->info->upvalues[number - 1].name;
    return (FoundLocal){name ? name : "(no name)", upvalue_location(isolate, *upvalue)};
  }
  bool exists = number >= 1 && number <= c_upvalues_shown(function);
  return exists ? (FoundLocal){"", &function.as.c_closure->upvalues[number - 1]}
                : (FoundLocal){NULL, NULL};
}

const char *lua_getupvalue(lua_State *L, int index, int number) {
  FoundLocal variable = find_upvalue(L->isolate, api_value(L, index), number);
  if (variable.name) api_push(L, value_load(variable.slot));
  return variable.name;
}

static void refuse_if_shared(lua_State *L, const Object *object) {
  if (object->marks & MARK_SHARED) vm_error(L, "attempt to modify an upvalue of a shared function");
}

const char *lua_setupvalue(lua_State *L, int index, int number) {
  Value function = api_value(L, index);
  FoundLocal variable = find_upvalue(L->isolate, function, number);
  if (!variable.name) return NULL;
  Upvalue **upvalue = closure_upvalue(function, number);
  if (upvalue) refuse_if_shared(L, &(*upvalue)->object);
  Value value = api_pop(L);
  value_store(variable.slot, value);
  if (upvalue) upvalue_note_change(*upvalue);
  heap_barrier(L->isolate, upvalue ? &(*upvalue)->object : function.as.object, value, NULL);
  return variable.name;
}

void *lua_upvalueid(lua_State *L, int index, int number) {
  Value function = api_value(L, index);
  Upvalue **upvalue = closure_upvalue(function, number);
  return upvalue ? (void *)*upvalue : find_upvalue(L->isolate, function, number).slot;
}

void lua_upvaluejoin(lua_State *L, int index, int number, int other_index, int other_number) {
  Value function = api_value(L, index);
  Upvalue *shared = *closure_upvalue(api_value(L, other_index), other_number);
  refuse_if_shared(L, function.as.object);
  refuse_if_shared(L, &shared->object);
  // Its new holder may be a function that assigns it.
  shared->content = CONTENT_VARIES;
  *closure_upvalue(function, number) = shared;
  if (function.as.object->marks & MARK_BARRIER) {
    heap_record_store(L->isolate, function.as.object, &shared->object, NULL);
  }
}

// ---- Hooks ----

// Safe in a signal handler and from another thread: it only stores words, the interrupt last.
// The hook may run before the interrupt is seen, so its own store publishes what the host has
// prepared for it.
void lua_sethook(lua_State *L, lua_Hook hook, int mask, int count) {
  bool is_on = hook && mask;
  STORE_RELEASE(L->hook, is_on ? hook : NULL);
  STORE_RELAXED(L->hook_count, count);
  STORE_RELAXED(L->hook_countdown, is_on ? hook_full_countdown(mask, count) : 0);
  uint8_t events = is_on ? (uint8_t)(mask & ~HOOK_TRAP) : 0, old;
  do {
    old = LOAD_RELAXED(L->hook_mask);
  } while (!COMPARE_EXCHANGE(L->hook_mask, old, events | (old & HOOK_TRAP)));
  if (is_on) OR_RELEASE(L->isolate->interrupts, INTERRUPT_HOOK);
}

lua_Hook lua_gethook(lua_State *L) { return LOAD_ACQUIRE(L->hook); }
int lua_gethookmask(lua_State *L) { return LOAD_RELAXED(L->hook_mask) & ~HOOK_TRAP; }
int lua_gethookcount(lua_State *L) { return LOAD_RELAXED(L->hook_count); }
