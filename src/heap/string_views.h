// Long strings that share their bytes, so that `s = s .. x` and `s = s:sub(n)` in a loop take
// linear time. model/string.h has the layout of a view.
//
// The rest of a string is a view of that string's bytes. A string that keeps growing is a view of a
// *buffer*, which has room after its bytes. Appending to the view that ends where those do, the
// *tip*, writes into that room and makes a longer view. That overwrites the zero after the old tip,
// which is why a view may be unterminated. It is nearly always garbage by then. If it is not, and
// somebody needs the zero, it gets a terminated copy.
//
// A view has at least three quarters of the bytes that its holder has when it is made, and a buffer
// grows by at most a quarter. So no string keeps alive more than five thirds of its own length.
#pragma once

#include "heap/heap.h"

// Copying fewer bytes costs about as much as making a view, and wastes no memory.
enum { LEAST_VIEW_LENGTH = 1024 };

// Each of these is NULL out of memory.

// The last `length` bytes of a string, which are at least LEAST_VIEW_LENGTH.
String *string_rest(Isolate *isolate, String *string, size_t length) MUST_CHECK;

// A string that starts with `string`, which has at least LEAST_VIEW_LENGTH bytes, and is `length`
// long in all. The caller writes what is missing at `*missing`, before anything else is allocated.
String *string_extend(Isolate *isolate, String *string, size_t length, char **missing) MUST_CHECK;

// The view's bytes with a zero after them. They last as long as it does, but the zero may go at the
// next concatenation.
const char *string_view_terminate(Isolate *isolate, StringView *view) MUST_CHECK;

// The same, and the zero stays.
const char *string_view_seal(Isolate *isolate, StringView *view) MUST_CHECK;

// For when that has failed even after a full collection. If the strings that outgrew the view have
// all died, this seals their buffer at its end, which takes no memory. It walks the whole heap.
bool string_view_reclaim_tip(Isolate *isolate, StringView *view) MUST_CHECK;

// For when both have failed and the caller may not: takes the copy from the C library, past any
// limit and the host's allocator. It is charged to the isolate, which can allocate that much less.
const char *string_view_overdraw(Isolate *isolate, StringView *view) MUST_CHECK;
