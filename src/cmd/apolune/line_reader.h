// Lines for the REPL. A terminal gets editing and history from libedit, which is loaded only then,
// so that scripts neither need it nor pay for it.
#pragma once

#include <locale.h>

typedef struct LineReader {
  // NULL where lines are read plainly.
  char *(*edit)(const char *prompt);
  int (*remember)(const char *entry);
  locale_t locale;  // for UTF-8, in force only while editing; scripts start in the C locale
} LineReader;

LineReader line_reader_open(void);
void line_reader_close(LineReader *reader);

// A line without its newline, which the caller frees; NULL at the end of the input.
char *line_reader_read(const LineReader *reader, const char *prompt);

// Adds an entry, of one line or several, to the history.
void line_reader_remember(const LineReader *reader, const char *entry);
