// *Externals* are the values that a new state has without the archive: the standard libraries, and
// what the openers of C modules make. An archived heap names each by the path of keys that leads to
// it. It stores only how the external differs from its *baseline*, a copy taken before any init
// module could change it.
#pragma once

#include "archive/heap_format.h"
#include "model/table.h"

// Tables, which whoever has this keeps on the stack. They are traversed in the order of insertion.
typedef struct Externals {
  Table *origins;    // each external, to a list of the ORIGIN_ items
  Table *baselines;  // each external table, to a copy of it with the same metatable in `metatables`
  Table *metatables;
} Externals;

// The kind is a HeapStepKind. For HEAP_STEP_NATIVE the key is the number of that module's search.
enum { ORIGIN_KIND = 1, ORIGIN_OWNER, ORIGIN_KEY };

Table *push_new_table(lua_State *L);

// Pushes the tables, and fills them from a state that has only its libraries.
Externals externals_open(lua_State *L);

// Calls the opener of a C module, which is under its `argument_count` arguments, and leaves its one
// result. All that it adds to the state is external, since each new state will call it too.
void externals_call_opener(lua_State *L, const Externals *externals, int argument_count,
                           int64_t search_number);

// The next key at which `table` differs from `copy`, in pair[0], with the value in `table`, which
// may be nil, in pair[1]. `cursor` starts as zeros.
typedef struct Difference {
  TablePosition position;
  bool is_in_copy;
} Difference;
bool difference_next(Difference *cursor, const Table *table, const Table *copy,
                     Value pair[static 2]);
