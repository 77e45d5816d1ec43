#include "cmd/line_reader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

LineReader line_reader_open(void) {
  void *library = isatty(STDIN_FILENO) ? dlopen("libedit.so.2", RTLD_NOW | RTLD_LOCAL) : NULL;
  if (!library) return (LineReader){0};
  return (LineReader){
      .edit = dlsym(library, "readline"),
      .remember = dlsym(library, "add_history"),
      .locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0),
  };
}

void line_reader_close(LineReader *reader) {
  if (reader->locale) freelocale(reader->locale);
}

// Input that no terminal has shown is echoed, so that the output reads as a transcript.
static char *read_plainly(const char *prompt) {
  fputs(prompt, stdout);
  fflush(stdout);
  char *line = NULL;
  size_t capacity = 0;
  if (getline(&line, &capacity, stdin) < 0) {
    free(line);
    return NULL;
  }
  line[strcspn(line, "\n")] = '\0';
  if (!isatty(STDIN_FILENO)) puts(line);
  fflush(stdout);
  return line;
}

char *line_reader_read(const LineReader *reader, const char *prompt) {
  if (!reader->edit) return read_plainly(prompt);
  fflush(stdout);
  locale_t previous = uselocale(reader->locale);
  char *line = reader->edit(prompt);
  uselocale(previous);
  return line;
}

void line_reader_remember(const LineReader *reader, const char *entry) {
  if (!reader->remember || !*entry) return;
  locale_t previous = uselocale(reader->locale);
  reader->remember(entry);
  uselocale(previous);
}
