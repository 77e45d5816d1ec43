#include "archiver/build.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs(PROGRAM ": ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  return false;
}

// A second thread in exit() would end the process before the first had removed the draft.
void out_of_memory(void) {
  static pthread_mutex_t ending = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&ending);
  complain("not enough memory");
  exit(EXIT_FAILURE);
}

void buffer_add(ByteBuffer *buffer, const void *bytes, size_t size_bytes) {
  if (!byte_buffer_append(buffer, bytes, size_bytes)) out_of_memory();
}

void buffer_add_text(ByteBuffer *buffer, const char *text) {
  buffer_add(buffer, text, strlen(text) + 1);
}

char *text_format(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size_bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = malloc(size_bytes);
  if (!text) out_of_memory();
  va_start(arguments, format);
  vsnprintf(text, size_bytes, format, arguments);
  va_end(arguments);
  return text;
}

void module_checksum_part(Module *module, ModulePart part) {
  Bytes bytes = bytes_of_buffer(&module->parts[part]);
  module->record.parts[part].checksum = archive_checksum(bytes.start, bytes.size_bytes);
}

void module_free(Module *module) {
  for (int part = 0; part < PART_COUNT; part++) byte_buffer_free(&module->parts[part]);
  byte_buffer_free(&module->requirements);
  free(module->error);
}

void build_free(Build *build) {
  for (size_t i = 0; i < build_count(build); i++) module_free(&build_modules(build)[i]);
  byte_buffer_free(&build->modules);
  byte_buffer_free(&build->init_list);
  byte_buffer_free(&build->heap);
  byte_buffer_free(&build->warm_code);
  free(build->source_templates);
  free(build->native_templates);
  free(build->bundle.excluded);
  byte_buffer_free(&build->bundle.prefixes);
  byte_buffer_free(&build->bundle.front);
  byte_buffer_free(&build->bundle.needs);
  byte_buffer_free(&build->bundle.stored);
}
