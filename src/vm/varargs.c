// Makes and reads real vararg tables. Machine code calls these too, so none of them throws.
#include "vm/varargs.h"

#include "heap/table.h"

Table *varargs_pack(Isolate *isolate, Value *values, uint32_t count) {
  Table *table = table_new(isolate, 1, count);
  if (!table || table_set_list(isolate, table, 0, values, count) != STORE_DONE ||
      table_set_field(isolate, table, varargs_count_name(), value_integer(count)) != STORE_DONE) {
    return NULL;
  }
  values_clear(values, values + count);
  return table;
}

int64_t varargs_count_of_table(const Table *table) {
  Value count = table_get_string(table, varargs_count_name());
  return count.tag == TAG_INTEGER && count.as.bits <= VARARG_COUNT_LIMIT ? count.as.integer : -1;
}

void varargs_unpack(const Table *table, Value *to, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) value_store(&to[i], table_get_integer(table, i + 1));
}
