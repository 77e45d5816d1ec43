// Follows the recipe of an exit. The hard part is running out of memory: any allocation here may
// need an emergency collection, and the collector reads no register or spill slot. So this is what
// keeps each thing alive meanwhile:
//
//   the live variables                     their slots, which the exit has written
//   an object that has been made           its slots, which are written before the next is made
//   a value, metatable or upvalue to come  a scratch slot above the top, written by the exit too
//   the Code that is being read            the outermost closure, pushed above the scratch slots
//   the script of a closure to come        a count, taken here
//
// Scratch slots are stack slots beyond every frame, and the code checked at its entry that there is
// room for them. STACK_RESERVE has room for the closure. Nothing else needs to be kept: no removed
// object holds another, and the code keeps the shapes.
#include "vm/jit/materialise.h"

#include "base/counters.h"
#include "vm/allocation.h"
#include "vm/errors.h"

typedef struct Materialiser {
  const SavedMachine *frame;
  const Code *code;
  const RecipeStep *step;  // the next one
  const RecipeStep *end;
  bool has_collected;
} Materialiser;

// Finds the next closure from `*step` on, and returns its script. NULL if there is none.
static Owner *next_script(const Materialiser *materialiser, const RecipeStep **step) {
  for (bool is_closure = false; *step < materialiser->end;) {
    const RecipeStep *each = (*step)++;
    if (each->kind == RECIPE_OBJECT) is_closure = each->object_kind == TAG_CLOSURE;
    if (is_closure && each->kind == RECIPE_FIELD && each->offset == offsetof(Closure, info)) {
      FunctionInfo *info =
          (FunctionInfo *)exit_word(materialiser->frame, materialiser->code, each->value);
      return &info->script->owner;
    }
  }
  return NULL;
}

// The inlined function that made a closure may be garbage by now, and the collector then lets go of
// their script. So the scripts are counted across the collection, and the isolate takes hold of
// each again afterwards. Returns false if it has no memory for that.
static COLD bool collect(const Materialiser *materialiser) {
  lua_State *L = materialiser->frame->thread;
  const RecipeStep *step = materialiser->step;
  for (Owner *script; (script = next_script(materialiser, &step));) owner_retain(script);
  vm_collect_in_emergency(L);
  counter_increment(COUNTER_GC_EMERGENCY_IN_EXIT);

  bool holds_all = true;
  step = materialiser->step;
  for (Owner *script; (script = next_script(materialiser, &step));) {
    holds_all &= heap_hold_owner(L->isolate, script);
    owner_release(script);
  }
  return holds_all;
}

// Carries out the steps of one object. Returns false out of memory.
static bool materialise_one(Materialiser *materialiser) {
  Isolate *isolate = materialiser->frame->thread->isolate;
  const RecipeStep *step = materialiser->step;
  // An exit is rare, so --stress=allocation makes sure that each one has to collect.
  heap_stress_refuse(isolate);
  char *object = heap_allocate_slow(isolate, step->object_kind, step->size_bytes);
  materialiser->has_collected |= !object;
  if (!object && collect(materialiser))
    object = heap_allocate_slow(isolate, step->object_kind, step->size_bytes);
  if (!object) return false;

  Value made = value_pointer(step->object_kind, object);
  for (step++; step < materialiser->end && step->kind != RECIPE_OBJECT; step++) {
    if (step->kind == RECIPE_SLOT) {
      value_store(materialiser->frame->base + step->slot_index, made);
      continue;
    }
    uint64_t word = step->kind == RECIPE_FIELD
                        ? exit_word(materialiser->frame, materialiser->code, step->value)
                        : (uintptr_t)object + step->value;
    memcpy(object + step->offset, &word, step->width);
  }
  materialiser->step = step;
  return true;
}

bool materialise_objects(const SavedMachine *frame, const Code *code, const Exit *exit,
                         Closure *outermost) {
  lua_State *L = frame->thread;
  // The collector keeps only what is below the top, so that is raised over the scratch slots.
  Value *top = L->top;
  for (uint32_t i = exit->first_slot; i < exit->first_slot + exit->slot_count; i++) {
    L->top = MAXIMUM(L->top, frame->base + code->exit_slots[i].index + 1);
  }
  value_store(L->top++, value_pointer(TAG_CLOSURE, outermost));

  const RecipeStep *first = code->recipe_steps + exit->first_step;
  Materialiser materialiser = {frame, code, first, first + exit->step_count};
  bool has_memory = true;
  while (has_memory && materialiser.step < materialiser.end)
    has_memory = materialise_one(&materialiser);

  // A scratch slot may hold an upvalue, which is no Lua value, so the debug library must not find
  // it.
  while (L->top > top) (--L->top)->tag = TAG_NIL;
  if (!has_memory) vm_throw_out_of_memory(L);
  return !materialiser.has_collected;
}
