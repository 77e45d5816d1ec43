#include "platform/unwind_tables.h"

#include <string.h>

// How an address or a count is encoded.
enum { UNSIGNED_32 = 0x03, SIGNED_32 = 0x0b, FROM_FIELD = 0x10, FROM_INDEX = 0x30 };

#define AT(member) ((int32_t)offsetof(UnwindTables, member))

void unwind_tables_fill(UnwindTables *tables, int32_t code_distance, size_t code_bytes,
                        const UnwindRule *rule) {
  enum { MINUS_EIGHT = 0x78 };
  // The entries are cleared and then filled by field, because their padding is read as
  // instructions.
  memset(tables, 0, sizeof *tables);
  CommonEntry *common = &tables->common;
  common->length = AT(entry) - AT(common.id);
  common->version = 1;
  memcpy(common->augmentation, "zR", sizeof common->augmentation);
  common->code_factor = 1;
  common->data_factor = MINUS_EIGHT;
  common->return_address_column = rule->return_address_column;
  common->augmentation_bytes = sizeof common->address_encoding;
  common->address_encoding = FROM_FIELD | SIGNED_32;
  memcpy(common->instructions, rule->instructions, sizeof common->instructions);
  FrameEntry *entry = &tables->entry;
  entry->length = AT(end_of_entries) - AT(entry.distance_from_common);
  entry->distance_from_common = AT(entry.distance_from_common) - AT(common);
  entry->code = code_distance - AT(entry.code);
  entry->code_bytes = (uint32_t)code_bytes;
  tables->index = (FrameIndex){.version = 1,
                               .frames_encoding = FROM_FIELD | SIGNED_32,
                               .count_encoding = UNSIGNED_32,
                               .row_encoding = FROM_INDEX | SIGNED_32,
                               .frames = AT(common) - AT(index.frames),
                               .row_count = 1,
                               .row_code = code_distance - AT(index),
                               .row_entry = AT(entry) - AT(index)};
}
