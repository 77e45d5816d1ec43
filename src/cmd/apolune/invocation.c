#include "cmd/apolune/invocation.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/dialect.h"
#include "model/runtime.h"

// The options of the standard `lua` command.
typedef struct Switch {
  char letter;
  const char *operand;  // as --help names it; empty if there is none
  const char *help;
} Switch;

static const Switch switches[] = {
    {'e', "CODE", "run CODE"},
    {'l', "NAME", "require NAME into the global NAME; GLOBAL=NAME chooses another"},
    {'i', "", "read statements from the terminal after the script"},
    {'v', "", "print the version"},
    {'E', "", "ignore the LUA_ variables and APOLUNE_OPTIONS"},
    {'W', "", "turn warnings on"},
};

void invocation_print_help(const Invocation *invocation, FILE *out) {
  fprintf(out, "usage: %s [options] [script [args]]\n\nOptions of " LUA_VERSION ":\n",
          invocation->program);
  for (size_t i = 0; i < COUNT_OF(switches); i++) {
    fprintf(out, "  -%c %-6s %s\n", switches[i].letter, switches[i].operand, switches[i].help);
  }
  fputs(
      "  --        end the options\n"
      "  -         end the options; the script is standard input\n"
      "  --help    print this\n"
      "\nOptions of Apolune, which APOLUNE_OPTIONS can also hold:\n",
      out);
  options_print_help(out);
}

PRINTF_LIKE(2) static bool refuse(const Invocation *invocation, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s: ", invocation->program);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  invocation_print_help(invocation, stderr);
  return false;
}

static bool check_option(const Invocation *invocation, OptionFault fault, const char *where) {
  if (fault.status == OPTION_ACCEPTED) return true;
  const char *problem = fault.status == OPTION_UNKNOWN ? "unrecognized" : "bad value in";
  return refuse(invocation, "%s option '%.*s'%s", problem, (int)fault.length, fault.word, where);
}

static const Switch *find_switch(const char *word) {
  for (const Switch *known = switches; known < switches + COUNT_OF(switches); known++) {
    if (word[1] == known->letter && (*known->operand || !word[2])) return known;
  }
  return NULL;
}

static void note_switch(Invocation *invocation, char letter, const char *operand) {
  invocation->has_statement |= letter == 'e';
  invocation->is_interactive |= letter == 'i';
  invocation->shows_version |= letter == 'v' || letter == 'i';
  invocation->ignores_environment |= letter == 'E';
  if (strchr("elW", letter)) {
    invocation->actions[invocation->action_count++] = (Action){letter, operand};
  }
}

// Reads the option at `*index` and moves past it.
static bool read_option(Invocation *invocation, int *index) {
  const char *word = invocation->words[(*index)++];
  const Switch *known = find_switch(word);
  if (known) {
    const char *operand = word + 2;
    if (*known->operand && !*operand) {
      operand = invocation->words[(*index)++];
      if (!operand || *operand == '-') return refuse(invocation, "'%s' needs argument", word);
    }
    note_switch(invocation, known->letter, operand);
    return true;
  }
  if (strcmp(word, "--help") == 0) return invocation->shows_help = true;
  size_t length = strlen(word);
  OptionStatus status = options_apply(&runtime.options, word, length);
  return check_option(invocation, (OptionFault){status, word, length}, "");
}

static bool read_words(Invocation *invocation) {
  invocation->action_count = 0;
  for (int index = 1; index < invocation->word_count;) {
    const char *word = invocation->words[index];
    bool is_standard_input = strcmp(word, "-") == 0;
    bool is_separator = strcmp(word, "--") == 0;
    if (*word == '-' && !is_standard_input && !is_separator) {
      if (!read_option(invocation, &index)) return false;
      continue;
    }
    index += is_separator;
    if (index < invocation->word_count) invocation->script_index = index;
    if (!is_standard_input) invocation->script_path = invocation->words[index];
    break;
  }
  return true;
}

bool invocation_read(Invocation *invocation, int word_count, char **words) {
  *invocation = (Invocation){
      .program = word_count > 0 && *words[0] ? words[0] : "apolune",
      .words = words,
      .word_count = word_count,
      .actions = calloc((size_t)word_count + 1, sizeof(Action)),
  };
  if (!invocation->actions) return refuse(invocation, "not enough memory");
  if (!read_words(invocation)) return false;
  if (invocation->ignores_environment) return true;

  // Only now is it known that there is no -E. The words are read again, to override the variable.
  OptionFault fault = options_apply_environment(&runtime.options);
  return check_option(invocation, fault, " in APOLUNE_OPTIONS") && read_words(invocation);
}
