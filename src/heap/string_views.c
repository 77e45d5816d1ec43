// When strings share their bytes and when they are copied; string_views.h explains the scheme.
#include "heap/string_views.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/counters.h"
#include "heap/private.h"
#include "heap/strings.h"

typedef struct StringBuffer {
  Object object;
  char *end;    // of the bytes that views have; a zero lies there
  char *limit;  // how far `end` may move
  char bytes[];
} StringBuffer;

// A buffer has room for this share of its first length again.
enum { ROOM_SHARE = 4 };

StringView *string_view_new(Isolate *isolate, Object *holder, const char *bytes, size_t length) {
  StringView *view = heap_allocate(isolate, KIND_STRING_VIEW, sizeof *view);
  if (UNLIKELY(!view)) return NULL;
  view->hash = 0;
  view->length = length;
  view->bytes = bytes;
  view->holder = holder;
  view->copy = NULL;
  return view;
}

Object *string_holder(String *string) {
  return string_is_view(string) ? ((StringView *)string)->holder : &string->object;
}

// The buffer that `string` is a tip of, or NULL.
static StringBuffer *buffer_of_tip(String *string) {
  if (string_holder(string)->kind != KIND_STRING_BUFFER) return NULL;
  StringBuffer *buffer = (StringBuffer *)string_holder(string);
  return string_bytes(string) + string->length == buffer->end ? buffer : NULL;
}

// ---- The rest of a string ----

static size_t held_length(const Object *holder) {
  if (holder->kind == KIND_STRING) return ((const String *)holder)->length;
  if (holder->kind == KIND_STRING_EXTERNAL)
    return ((const ExternalHolder *)holder)->owner->size_bytes;
  const StringBuffer *buffer = (const StringBuffer *)holder;
  return (size_t)(buffer->end - buffer->bytes);
}

// A shared string would keep a whole script or shared table alive. An unterminated one would have
// to be copied for each of its rests that is searched.
static bool can_lend_rest(String *string, size_t length) {
  if (string->object.marks & MARK_SHARED || length > string->length) return false;
  size_t held = held_length(string_holder(string));
  return string_bytes(string)[string->length] == '\0' && length >= held - held / 4;
}

// A rest that is too small for a view is copied, so a string that is consumed bit by bit is copied
// in lengths that fall geometrically. A parser may also keep its text and take `text:sub(position)`
// again and again. For that the heap remembers the last such copy, and lends from it.
static String *make_rest(Isolate *isolate, String *string, size_t length) {
  CopiedRest *last = &isolate->heap->copied_rest;
  String *lender = string == last->whole && can_lend_rest(last->rest, length) ? last->rest : string;
  const char *bytes = string_bytes(lender) + lender->length - length;
  if (can_lend_rest(lender, length))
    return (String *)string_view_new(isolate, string_holder(lender), bytes, length);
  String *copy = string_new(isolate, bytes, length);
  if (copy && !(string->object.marks & MARK_SHARED)) *last = (CopiedRest){string, copy};
  return copy;
}

String *string_rest(Isolate *isolate, String *string, size_t length) {
  String *rest = make_rest(isolate, string, length);
  // A queue grows at one end while it is cut at the other.
  if (rest) rest->object.marks |= string->object.marks & MARK_APPENDED;
  return rest;
}

void string_views_purge(Heap *heap) {
  CopiedRest *last = &heap->copied_rest;
  if (last->whole && !(string_is_kept(heap, last->whole) && string_is_kept(heap, last->rest)))
    *last = (CopiedRest){0};
}

// ---- Appending ----

// `buffer` has the bytes of a string from `start` to its end, and room for the rest.
static String *extend_in_place(Isolate *isolate, StringBuffer *buffer, const char *start,
                               size_t length, char **missing) {
  StringView *view = string_view_new(isolate, &buffer->object, start, length);
  if (UNLIKELY(!view)) return NULL;
  *missing = buffer->end;
  buffer->end = (char *)start + length;
  *buffer->end = '\0';
  return (String *)view;
}

static String *extend_in_new_buffer(Isolate *isolate, const String *string, size_t length,
                                    char **missing) {
  size_t capacity = length + length / ROOM_SHARE;
  StringBuffer *buffer = heap_allocate(isolate, KIND_STRING_BUFFER, sizeof *buffer + capacity + 1);
  if (!buffer) return NULL;
  buffer->end = append_bytes(buffer->bytes, string_bytes(string), string->length);
  buffer->limit = buffer->bytes + capacity;
  counter_increment(COUNTER_STRINGS_BUFFERS);
  return extend_in_place(isolate, buffer, buffer->bytes, length, missing);
}

// Room to grow would be wasted on most strings. So only one that was itself made by appending moves
// to a buffer, only for its first successor, and only if more additions like this one would fit.
static NOINLINE String *extend_by_copy(Isolate *isolate, String *string, size_t length,
                                       char **missing) {
  bool is_growing = string->object.marks & MARK_APPENDED;
  if (is_growing && length - string->length <= string->length / ROOM_SHARE) {
    String *view = extend_in_new_buffer(isolate, string, length, missing);
    if (view) return view;
    // The string may still fit without the room, and then the limit has refused nothing.
    heap_take_refusal(isolate);
  }
  String *flat = string_new_long(isolate, length);
  if (flat) *missing = append_bytes(flat->bytes, string_bytes(string), string->length);
  return flat;
}

String *string_extend(Isolate *isolate, String *string, size_t length, char **missing) {
  StringBuffer *buffer = buffer_of_tip(string);
  bool fits = buffer && length - string->length <= (size_t)(buffer->limit - buffer->end);
  String *longer = fits ? extend_in_place(isolate, buffer, string_bytes(string), length, missing)
                        : extend_by_copy(isolate, string, length, missing);
  if (UNLIKELY(!longer)) return NULL;
  if (string->object.marks & MARK_APPENDED) string->object.marks &= ~MARK_APPENDED;
  longer->object.marks |= MARK_APPENDED;
  return longer;
}

// ---- Terminating ----

static const char *keep_copy(StringView *view, char *copy, bool is_overdrawn) {
  copy[view->length] = '\0';
  view->copy = memcpy(copy, view->bytes, view->length);
  view->is_copy_overdrawn = is_overdrawn;
  view->object.marks |= MARK_HAS_BLOCKS;
  counter_increment(COUNTER_STRINGS_TERMINATED);
  return copy;
}

const char *string_view_terminate(Isolate *isolate, StringView *view) {
  if (view->copy) return view->copy;
  if (view->bytes[view->length] == '\0') return view->bytes;
  char *copy = heap_block_allocate(isolate, view->length + 1);
  return copy ? keep_copy(view, copy, false) : NULL;
}

void string_keep_zero(String *string) {
  StringBuffer *buffer = buffer_of_tip(string);
  if (!buffer) return;
  buffer->limit = buffer->end;
  // If this goes on, each buffer would be sealed before its room was used.
  string->object.marks &= ~MARK_APPENDED;
}

const char *string_view_seal(Isolate *isolate, StringView *view) {
  string_keep_zero((String *)view);
  return string_view_terminate(isolate, view);
}

static bool is_outgrown(const Heap *heap, const Object *buffer, const char *end) {
  for (const Page *page = heap->pages; page; page = page->next) {
    for (size_t i = 0; i < page->cell_count; i++) {
      const Object *object = page_cell(page, i);
      if (object->kind != KIND_STRING_VIEW) continue;
      const StringView *other = (const StringView *)object;
      if (other->holder == buffer && other->bytes + other->length > end) return true;
    }
  }
  return false;
}

bool string_view_reclaim_tip(Isolate *isolate, StringView *view) {
  assert(view->holder->kind == KIND_STRING_BUFFER);  // nothing overwrites a flat string's zero
  char *end = (char *)view->bytes + view->length;
  const Page *page = page_of(view->holder);
  // A longer string may live on in another heap.
  if (page->page_class == CLASS_LARGE && page->exported) return false;
  if (is_outgrown(isolate->heap, view->holder, end)) return false;
  StringBuffer *buffer = (StringBuffer *)view->holder;
  buffer->end = buffer->limit = end;
  *end = '\0';
  return true;
}

const char *string_view_overdraw(Isolate *isolate, StringView *view) {
  char *copy = malloc(view->length + 1);
  if (!copy) return NULL;
  isolate->heap->overdraft_bytes += view->length + 1;
  heap_charge(isolate->heap, view->length + 1);
  counter_increment(COUNTER_STRINGS_OVERDRAFTS);
  return keep_copy(view, copy, true);
}

void string_view_release_copy(Heap *heap, StringView *view) {
  size_t size_bytes = view->length + 1;
  if (!view->is_copy_overdrawn) return heap_block_free(heap->isolate, view->copy, size_bytes);
  heap->overdraft_bytes -= size_bytes;
  heap->bytes -= size_bytes;
  free(view->copy);
}
