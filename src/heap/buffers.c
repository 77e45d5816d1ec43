#include "heap/buffers.h"

#include "base/counters.h"
#include "heap/strings.h"
#include "model/runtime.h"

enum { LEAST_CAPACITY = 104 };  // such a string fills a cell of 128 bytes
static_assert((int)LEAST_CAPACITY > (int)SHORT_STRING_LENGTH, "equal short strings may be one");

Buffer *buffer_new(Isolate *isolate, Table *metatable) {
  Userdata *userdata = heap_allocate(isolate, TAG_USERDATA, BUFFER_OFFSET_BYTES + sizeof(Buffer));
  if (!userdata) return NULL;
  userdata->user_value_count = BUFFER_VALUE_COUNT;
  userdata->foreign_form = FOREIGN_NONE;
  userdata->is_buffer = true;
  userdata->metatable = metatable;
  userdata->size_bytes = sizeof(Buffer);
  for (int i = 0; i < BUFFER_VALUE_COUNT; i++) value_store(&userdata->user_values[i], value_nil());
  buffer_release(isolate, buffer_of(userdata));
  return buffer_of(userdata);
}

void buffer_set_storage(Isolate *isolate, Buffer *buffer, Value storage, Buffer layout) {
  Userdata *userdata = buffer_userdata(buffer);
  value_store(&userdata->user_values[BUFFER_STORAGE], storage);
  heap_barrier(isolate, &userdata->object, storage, NULL);
  *buffer = layout;
}

void buffer_borrow(Isolate *isolate, Buffer *buffer, String *string) {
  Buffer layout = {.bytes = (char *)string_bytes(string), .end = string->length};
  buffer_set_storage(isolate, buffer, value_string(string), layout);
}

void buffer_release(Isolate *isolate, Buffer *buffer) {
  buffer_borrow(isolate, buffer, runtime.strings.empty);
}

String *buffer_storage_new(Isolate *isolate, const char *bytes, size_t length, size_t extra_bytes) {
  if (length + extra_bytes > BUFFER_SIZE_LIMIT_BYTES) return NULL;
  size_t capacity = MINIMUM(length + MAXIMUM(length, extra_bytes), BUFFER_SIZE_LIMIT_BYTES);
  String *storage = string_new_long(isolate, MAXIMUM(capacity, LEAST_CAPACITY));
  if (storage) memcpy(storage->bytes, bytes, length);
  return storage;
}

void buffer_adopt(Isolate *isolate, Buffer *buffer, String *storage, size_t length) {
  Buffer layout = {.bytes = storage->bytes, .end = length, .capacity = storage->length};
  buffer_set_storage(isolate, buffer, value_string(storage), layout);
  counter_increment(COUNTER_BUFFERS_ALLOCATED);
}

// The contents slide to the front only over at least as many bytes that have been read, and new
// storage has at least as much room as contents. So each byte is moved a bounded number of times on
// average.
bool buffer_make_room(Isolate *isolate, Buffer *buffer, size_t size_bytes) {
  size_t length = buffer_length(buffer);
  if (buffer->start >= length && length + size_bytes <= buffer->capacity) {
    memcpy(buffer->bytes, buffer_contents(buffer), length);
    buffer->start = 0;
    buffer->end = length;
    return true;
  }
  String *storage = buffer_storage_new(isolate, buffer_contents(buffer), length, size_bytes);
  if (storage) buffer_adopt(isolate, buffer, storage, length);
  return storage != NULL;
}
