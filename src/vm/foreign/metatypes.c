#include "vm/foreign/metatypes.h"

#include "heap/collector.h"
#include "vm/foreign/calls.h"
#include "vm/foreign/initialisers.h"
#include "vm/foreign/state.h"
#include "vm/foreign/types.h"

static Value metamethod_of_type(lua_State *L, const Userdata *type, Event event) {
  Value metatable = value_load(&foreign_unqualified(type)->user_values[TYPE_METATABLE]);
  if (metatable.tag == TAG_NIL) return value_nil();
  READING(L->isolate);
  return metatable_get(vm_filled(L, metatable.as.table), event);
}

// ---- Finalizers ----

void foreign_watch_if_finalized(lua_State *L, Userdata *data) {
  if (foreign_is_record(data->foreign_type) &&
      metamethod_of_type(L, data->foreign_type, EVENT_GC).tag != TAG_NIL) {
    heap_watch_finalizer(L->isolate, &data->object);
  }
}

// An object cannot stop being watched, so false in the table says that it has no finalizer.
void foreign_set_finalizer(lua_State *L, Userdata *data, Value finalizer) {
  bool removes = finalizer.tag == TAG_NIL;
  if (removes && !(data->object.rare_marks & RARE_MARK_WATCHED)) return;
  vm_raw_set(L, foreign_state_table(L, STATE_FINALIZERS), value_userdata(data),
             removes ? value_boolean(false) : finalizer);
  heap_watch_finalizer(L->isolate, &data->object);
}

static int finalize(lua_State *L) {
  if (L->top == L->base || !value_is_foreign_data(*L->base)) foreign_error(L, "C data expected");
  Value data = value_load(L->base);
  Value finalizer = foreign_state_find(L, STATE_FINALIZERS, data);
  if (finalizer.tag == TAG_NIL) {
    finalizer = metamethod_of_type(L, data.as.userdata->foreign_type, EVENT_GC);
    vm_push(L, finalizer);
  } else {
    vm_push(L, finalizer);
    vm_raw_set(L, foreign_state_table(L, STATE_FINALIZERS), data, value_nil());
  }
  if (!tag_is_truthy(finalizer.tag)) return 0;
  vm_push(L, data);
  vm_call(L, L->top - 2, 0);
  return 0;
}

// ---- Metamethods ----

static Value or_else(Value method, Value otherwise) {
  return method.tag != TAG_NIL ? method : otherwise;
}

Value foreign_metamethod(lua_State *L, Userdata *data, Event event) {
  // The collector asks for this outside any protected call, and filling a metatype could throw.
  if (event == EVENT_GC) return value_c_function(finalize);
  bool is_type = data->foreign_form == FOREIGN_TYPE;
  const Userdata *type = data->foreign_type;
  if (is_type && event == EVENT_CALL) {
    return or_else(metamethod_of_type(L, type, EVENT_NEW), value_c_function(foreign_construct));
  }
  if (foreign_kind(type) == FOREIGN_KIND_REFERENCE) type = foreign_element(type);
  if (foreign_kind(type) == FOREIGN_KIND_POINTER) type = foreign_element(type);
  bool applies = !is_type || event == EVENT_INDEX || event == EVENT_NEW_INDEX;
  Value own = applies ? metamethod_of_type(L, type, event) : value_nil();
  switch (event) {
    case EVENT_CALL:
      return foreign_callable_type(value_userdata(data)) ? value_c_function(foreign_call) : own;
    case EVENT_TO_STRING: return or_else(own, value_c_function(foreign_describe));
    case EVENT_NAME: return or_else(own, value_string(runtime.strings.results[TEXT_CDATA]));
    default: return own;
  }
}
