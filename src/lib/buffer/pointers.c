// The methods that give or take C pointers. The sandbox may use none of them.
#include "lib/buffer/library.h"
#include "vm/allocation.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/types.h"

static Buffer *check_buffer_outside_sandbox(lua_State *L) {
  Buffer *buffer = check_buffer(L);
  if (L->isolate->libraries.is_sandboxed) library_error(L, "the sandbox has no C pointers");
  return buffer;
}

// Returns a `uint8_t *` and a length.
static int return_span(lua_State *L, char *bytes, size_t length) {
  Userdata *type = foreign_pointer_to(L, foreign_scalar_type(L, SCALAR_UINT8));
  vm_push(L, foreign_new_pointer(L, type, bytes));
  return 1 + return_new(L, value_integer((int64_t)length));
}

// A borrowed storage has no room, though its `end` is past its `capacity`.
static size_t room_bytes(const Buffer *buffer) {
  return buffer->capacity ? buffer->capacity - buffer->end : 0;
}

int buffer_method_reserve(lua_State *L) {
  Buffer *buffer = check_buffer_outside_sandbox(L);
  buffer_require_room(L, buffer, check_byte_count(L, 2));
  return return_span(L, buffer->bytes + buffer->end, room_bytes(buffer));
}

int buffer_method_commit(lua_State *L) {
  Buffer *buffer = check_buffer_outside_sandbox(L);
  size_t length = check_byte_count(L, 2);
  check_argument(L, length <= room_bytes(buffer), 2, "number out of range");
  buffer->end += length;
  return return_receiver(L);
}

int buffer_method_ref(lua_State *L) {
  Buffer *buffer = check_buffer_outside_sandbox(L);
  void *contents = NULL;
  foreign_to_address(L, argument(L, 1), &contents);
  return return_span(L, contents, buffer_length(buffer));
}

// The address in argument 2, from which `length` bytes are to be read.
static char *check_c_data(lua_State *L, size_t length) {
  void *address;
  Value value = argument(L, 2);
  if (!value_is_foreign(value) || !foreign_to_address(L, value, &address)) {
    argument_type_error(L, 2, "pointer");
  }
  check_argument(L, address || !length, 2, "null pointer");
  return address;
}

// The bytes may be the buffer's own. If it grows, the storage that has them is left as it was, and
// nothing collects before they are copied.
static bool try_to_append(Isolate *isolate, Buffer *buffer, const char *bytes, size_t length) {
  if (buffer->end + length > buffer->capacity) {
    size_t old_length = buffer_length(buffer);
    String *storage = buffer_storage_new(isolate, buffer_contents(buffer), old_length, length);
    if (!storage) return false;
    buffer_adopt(isolate, buffer, storage, old_length);
  }
  memmove(buffer->bytes + buffer->end, bytes, length);
  buffer->end += length;
  return true;
}

int buffer_method_putcdata(lua_State *L) {
  Buffer *buffer = check_buffer_outside_sandbox(L);
  size_t length = check_byte_count(L, 3);
  const char *bytes = check_c_data(L, length);
  check_buffer_size(L, buffer_length(buffer) + length);
  if (length) ALLOCATE_OR_THROW(L, try_to_append(L->isolate, buffer, bytes, length));
  return return_receiver(L);
}

int buffer_set_c_data(lua_State *L) {
  Buffer *buffer = check_buffer_outside_sandbox(L);
  size_t length = check_byte_count(L, 3);
  char *bytes = check_c_data(L, length);
  if (length) {
    buffer_set_storage(L->isolate, buffer, argument(L, 2), (Buffer){.bytes = bytes, .end = length});
  } else {
    buffer_release(L->isolate, buffer);
  }
  return return_receiver(L);
}
