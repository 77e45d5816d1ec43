// The extra arguments of a vararg function, seen as a table (manual of Lua 5.5, section 3.4.11).
//
// They lie just below the function's frame (model/frame.h). A function that only indexes its vararg
// table reads them there, and no table is made. Any other has a real one made as it is entered, and
// from then on that is the only place that has them.
#pragma once

#include "model/arithmetic.h"
#include "vm/frames.h"
#include "vm/record.h"

// The key of a vararg table's count.
static inline String *varargs_count_name(void) { return runtime.strings.single_bytes['n']; }

// GET_VARARG, for the frame at `base`.
static ALWAYS_INLINE Value varargs_get(Feedback *site, Value *base, Value key) {
  int count = frame_vararg_count(base);
  if (key.tag == TAG_STRING) {
    record_flags(site, key.as.string == varargs_count_name() ? SEEN_STRING_KEY : SEEN_GENERIC);
    return string_equal(key.as.string, varargs_count_name()) ? value_integer(count) : value_nil();
  }
  record_flags(site, key.tag == TAG_INTEGER ? SEEN_INTEGER_KEY : SEEN_GENERIC);
  int64_t index;
  if (!tag_is_number(key.tag) || !number_to_integer(key, &index) ||
      (uint64_t)index - 1 >= (uint64_t)count) {
    return value_nil();
  }
  return value_load(base - 1 - count + (index - 1));
}

// Moves the values into a new vararg table, and leaves nils in their places. Out of memory it
// changes nothing, and returns NULL.
Table *varargs_pack(Isolate *isolate, Value *values, uint32_t count);

// How many values `...` stands for, or -1 if the table has no proper count.
int64_t varargs_count_of_table(const Table *table);

// Copies the table's first items to the stack, and calls no metamethod.
void varargs_unpack(const Table *table, Value *to, uint32_t count);
