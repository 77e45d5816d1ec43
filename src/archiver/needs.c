#include "archiver/needs.h"

#include <stdlib.h>

#include "platform/commands/shared_objects.h"

// The buffer has for each need a byte with its kind, then the library's name and the module's, each
// with a zero byte.
typedef enum { NEED_OF_PROGRAM, NEED_OF_MODULE, NEED_CARRIED } NeedKind;

typedef struct Need {
  NeedKind kind;
  const char *library;
  const char *module;
} Need;

static void add(ByteBuffer *needs, Need need) {
  buffer_add(needs, &(char){(char)need.kind}, 1);
  buffer_add_text(needs, need.library);
  buffer_add_text(needs, need.module);
}

static bool next_need(const ByteBuffer *needs, size_t *position, Need *need) {
  if (*position == needs->size_bytes) return false;
  const char *start = needs->bytes + *position;
  *need = (Need){(NeedKind)*start, start + 1, start + 1 + strlen(start + 1) + 1};
  *position = (size_t)(need->module + strlen(need->module) + 1 - needs->bytes);
  return true;
}

void needs_add(ByteBuffer *needs, const char *module, Bytes object_file) {
  SharedObject object;
  if (shared_object_read(&object, object_file.start, object_file.size_bytes)) return;
  const char *name = shared_object_own_name(&object);
  if (name) add(needs, (Need){NEED_CARRIED, name, module});
  for (size_t position = 0; (name = shared_object_next_need(&object, &position));) {
    add(needs, (Need){*module ? NEED_OF_MODULE : NEED_OF_PROGRAM, name, module});
  }
}

static bool is_at_hand(const ByteBuffer *needs, const char *library) {
  Need other;
  for (size_t position = 0; next_need(needs, &position, &other);) {
    if (other.kind != NEED_OF_MODULE && strcmp(other.library, library) == 0) return true;
  }
  return false;
}

void needs_list(const ByteBuffer *needs, const char *prefix, FILE *out) {
  Need need;
  for (size_t position = 0; next_need(needs, &position, &need);) {
    if (need.kind != NEED_OF_MODULE || is_at_hand(needs, need.library)) continue;
    fprintf(out, "%sneeds %s, for the module %s\n", prefix, need.library, need.module);
  }
}

void needs_report(const ByteBuffer *needs, const char *output, bool is_quiet) {
  Need need;
  for (size_t position = 0; !is_quiet && next_need(needs, &position, &need);) {
    if (need.kind == NEED_OF_PROGRAM) printf("%s needs %s\n", output, need.library);
  }
  char *prefix = text_format("%s ", output);
  needs_list(needs, prefix, stdout);
  free(prefix);
}
