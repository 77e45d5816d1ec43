// The methods that append to a buffer or replace its contents.
#include "base/bytes.h"
#include "base/number_text.h"
#include "lib/buffer/library.h"
#include "lib/direct.h"
#include "lib/string_library.h"
#include "vm/allocation.h"

void buffer_require_room(lua_State *L, Buffer *buffer, size_t size_bytes) {
  check_buffer_size(L, buffer_length(buffer) + size_bytes);
  ALLOCATE_OR_THROW(L, buffer_reserve(L->isolate, buffer, size_bytes));
}

void buffer_append(lua_State *L, Buffer *buffer, const char *bytes, size_t length) {
  if (UNLIKELY(buffer->end + length > buffer->capacity)) buffer_require_room(L, buffer, length);
  copy_bytes(buffer->bytes + buffer->end, bytes, length);
  buffer->end += length;
}

static void append_string(lua_State *L, Buffer *buffer, const String *string) {
  buffer_append(L, buffer, string_bytes(string), string->length);
}

// ---- put ----

bool direct_buffer_make_room(Isolate *isolate, Object *buffer, size_t size_bytes) {
  return buffer_make_room(isolate, buffer_of((Userdata *)buffer), size_bytes);
}

void *direct_write_text(void *to, Value text) {
  if (text.tag == TAG_STRING) {
    return copy_bytes(to, string_bytes(text.as.string), text.as.string->length);
  }
  return (char *)to + (text.tag == TAG_INTEGER ? integer_to_text(text.as.integer, to)
                                               : float_to_text(text.as.number, to));
}

static NOINLINE void put_object(lua_State *L, Buffer *buffer, int number) {
  record_indirect_call(L);
  Value value = argument(L, number);
  if (value_is_buffer(value)) {
    const Buffer *other = buffer_of(value.as.userdata);
    check_argument(L, other != buffer, number, "cannot put buffer into itself");
    return buffer_append(L, buffer, buffer_contents(other), buffer_length(other));
  }
  const String *text = vm_push_text(L, value);
  if (!text) argument_type_error(L, number, "string/number/__tostring");
  append_string(L, buffer, text);
  L->top--;
}

int builtin_buffer_put(lua_State *L) {
  Buffer *buffer = check_buffer(L);
  for (int number = 2, count = argument_count(L); number <= count; number++) {
    Value value = argument(L, number);
    if (value.tag == TAG_STRING) {
      append_string(L, buffer, value.as.string);
    } else if (tag_is_number(value.tag)) {
      char text[NUMBER_TEXT_BYTES];
      buffer_append(L, buffer, text, (size_t)((char *)direct_write_text(text, value) - text));
    } else {
      put_object(L, buffer, number);
    }
  }
  return return_receiver(L);
}

// ---- putf ----

bool direct_buffer_format(Isolate *isolate, Object *receiver, const Value *arguments, int count) {
  if (arguments->tag != TAG_STRING || string_is_view(arguments->as.string)) return false;
  const String *format = arguments->as.string;
  Buffer *buffer = buffer_of((Userdata *)receiver);
  size_t room_bytes = plain_format_bound(format, arguments + 1, count - 1);
  if (!buffer_reserve(isolate, buffer, room_bytes)) return false;
  char *end = plain_format(buffer->bytes + buffer->end, format, arguments + 1, count - 1);
  if (end) buffer->end = (size_t)(end - buffer->bytes);
  return end != NULL;
}

int builtin_buffer_putf(lua_State *L) {
  Buffer *buffer = check_buffer(L);
  check_string(L, 2);
  Object *receiver = &buffer_userdata(buffer)->object;
  if (!direct_buffer_format(L->isolate, receiver, L->base + 1, argument_count(L) - 1)) {
    // The room that was asked for is more than the text needs, so no limit has been met yet.
    heap_take_refusal(L->isolate);
    record_indirect_call(L);
    string_format_from(L, 2);
    append_string(L, buffer, L->top[-1].as.string);
  }
  return return_receiver(L);
}

// ---- Replacing the contents ----

Value direct_buffer_set(Isolate *isolate, Value receiver, String *string) {
  if (!value_is_buffer(receiver) || string->length > BUFFER_SIZE_LIMIT_BYTES) {
    return direct_no_value();
  }
  buffer_borrow(isolate, buffer_of(receiver.as.userdata), string);
  return receiver;
}

int builtin_buffer_set(lua_State *L) {
  Buffer *buffer = check_buffer(L);
  if (value_is_foreign(argument(L, 2))) return buffer_set_c_data(L);
  String *string = check_string_or_view(L, 2);
  check_buffer_size(L, string->length);
  buffer_borrow(L->isolate, buffer, string);
  return return_receiver(L);
}

Value direct_buffer_reset(Isolate *isolate, Value receiver) {
  if (!value_is_buffer(receiver)) return direct_no_value();
  Buffer *buffer = buffer_of(receiver.as.userdata);
  if (UNLIKELY(!buffer->capacity)) buffer_release(isolate, buffer);
  buffer->start = buffer->end = 0;
  return receiver;
}

int builtin_buffer_reset(lua_State *L) {
  check_buffer(L);
  return return_value(L, direct_buffer_reset(L->isolate, argument(L, 1)));
}

int buffer_method_free(lua_State *L) {
  buffer_release(L->isolate, check_buffer(L));
  return return_receiver(L);
}
