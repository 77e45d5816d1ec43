// The methods that make strings of a buffer's contents, or pass over them.
#include "lib/buffer/library.h"
#include "lib/direct.h"
#include "lib/string_builder.h"
#include "vm/allocation.h"

// NULL out of memory, and then nothing is consumed.
static String *try_take(Isolate *isolate, Buffer *buffer, size_t most_bytes) {
  size_t length = MINIMUM(most_bytes, buffer_length(buffer));
  String *string = string_new(isolate, buffer_contents(buffer), length);
  if (string) buffer_consume(buffer, length);
  return string;
}

String *direct_buffer_get(Isolate *isolate, Value receiver, Value length) {
  int64_t most_bytes = BUFFER_SIZE_LIMIT_BYTES;
  if (!value_is_buffer(receiver) || !direct_optional_integer(length, &most_bytes) ||
      (uint64_t)most_bytes > BUFFER_SIZE_LIMIT_BYTES) {
    return NULL;
  }
  return try_take(isolate, buffer_of(receiver.as.userdata), (size_t)most_bytes);
}

// Each result takes the place of its argument.
int builtin_buffer_get(lua_State *L) {
  Buffer *buffer = check_buffer(L);
  int last = MAXIMUM(argument_count(L), 2);
  keep_arguments(L, last);
  for (int number = 2; number <= last; number++) {
    size_t most_bytes = argument_is(L, number, TAG_NIL) ? SIZE_MAX : check_byte_count(L, number);
    String *string = ALLOCATE_OR_THROW(L, try_take(L->isolate, buffer, most_bytes));
    value_store(L->base + number - 1, value_string(string));
  }
  vm_poll(L);
  return last - 1;
}

Value direct_buffer_skip(Value receiver, int64_t length) {
  if (!value_is_buffer(receiver) || (uint64_t)length > BUFFER_SIZE_LIMIT_BYTES) {
    return direct_no_value();
  }
  Buffer *buffer = buffer_of(receiver.as.userdata);
  buffer_consume(buffer, MINIMUM((size_t)length, buffer_length(buffer)));
  return receiver;
}

int builtin_buffer_skip(lua_State *L) {
  check_buffer(L);
  return return_value(L, direct_buffer_skip(argument(L, 1), (int64_t)check_byte_count(L, 2)));
}

String *direct_buffer_tostring(Isolate *isolate, Value receiver) {
  if (!value_is_buffer(receiver)) return NULL;
  const Buffer *buffer = buffer_of(receiver.as.userdata);
  return string_new(isolate, buffer_contents(buffer), buffer_length(buffer));
}

int builtin_buffer_tostring(lua_State *L) {
  const Buffer *buffer = check_buffer(L);
  return return_bytes(L, buffer_contents(buffer), buffer_length(buffer));
}

// ---- The operator `..` ----

// Lua tries the left operand's metamethod first, so that of the right one has not had its turn.
static int concatenate_other(lua_State *L, int number) {
  Value other = argument(L, number);
  Value method = number == 2 ? vm_metamethod(L, other, EVENT_CONCAT) : value_nil();
  if (method.tag == TAG_NIL || vm_raw_equal(method, value_c_function(buffer_concatenate))) {
    library_error(L, "attempt to concatenate a %s value", luaL_typename(L, number));
  }
  vm_push(L, method);
  vm_push(L, argument(L, 1));
  vm_push(L, other);
  return return_call(L, 2, 1);
}

static NOINLINE int join_operands(lua_State *L) {
  StringBuilder builder;
  builder_start(&builder, L);
  for (int number = 1; number <= 2; number++) {
    Value operand = argument(L, number);
    if (builder_append_value(&builder, operand)) continue;
    const Buffer *buffer = buffer_of(operand.as.userdata);
    builder_append(&builder, buffer_contents(buffer), buffer_length(buffer));
  }
  return builder_finish(&builder);
}

int buffer_concatenate(lua_State *L) {
  keep_arguments(L, 2);
  for (int number = 1; number <= 2; number++) {
    Value operand = argument(L, number);
    if (!tag_is_text(operand.tag) && !value_is_buffer(operand)) return concatenate_other(L, number);
  }
  return join_operands(L);
}
