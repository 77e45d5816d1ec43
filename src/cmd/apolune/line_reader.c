#include "cmd/apolune/line_reader.h"

#include <dlfcn.h>
#include <langinfo.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "platform/locales.h"

// libedit decodes what is typed, and drops what is no character in the locale in force. Only a
// UTF-8 locale lets all of UTF-8 through. One that is missing or knows only ASCII says nothing of
// the terminal, so UTF-8 is assumed. With any other encoding this gives NULL: lines go unedited,
// and arrive as they were typed.
static locale_t open_editing_locale(void) {
  locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
  if (locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0) return locale;
  bool says_nothing = !locale || locale_is_ascii(locale);
  if (locale) freelocale(locale);
  return says_nothing ? newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0) : (locale_t)0;
}

LineReader line_reader_open(void) {
  void *library = isatty(STDIN_FILENO) ? dlopen(line_editor_library, RTLD_NOW | RTLD_LOCAL) : NULL;
  locale_t locale = library ? open_editing_locale() : (locale_t)0;
  if (!locale) return (LineReader){0};
  return (LineReader){
      .edit = dlsym(library, "readline"),
      .remember = dlsym(library, "add_history"),
      .locale = locale,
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
