// What a command line asks for. All of it is read and checked before any Lua code runs.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// -e, -l and -W take effect in the order in which they were given.
typedef struct Action {
  char letter;
  const char *operand;
} Action;

typedef struct Invocation {
  const char *program;  // as messages name it
  char **words;
  int word_count;
  int script_index;         // in `words`; 0 without a script
  const char *script_path;  // NULL for standard input

  Action *actions;  // from malloc()
  int action_count;

  bool has_statement;        // -e
  bool is_interactive;       // -i
  bool shows_version;        // -v
  bool ignores_environment;  // -E
  bool shows_help;
} Invocation;

// Reads the command line and APOLUNE_OPTIONS; the command line wins. Apolune's own options go
// straight into `runtime.options`, most of whose pages then stay untouched. On false it has told
// the user what is wrong. Either way the caller frees `actions`.
bool invocation_read(Invocation *invocation, int word_count, char **words);

void invocation_print_help(const Invocation *invocation, FILE *out);
