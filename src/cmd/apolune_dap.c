// The command `apolune-dap`, which an editor starts in order to debug a program.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adapter/session.h"
#include "apolune.h"

static const char USAGE[] =
    "usage: apolune-dap [--help | --version]\n"
    "Speaks the Debug Adapter Protocol on standard input and output; see apolune-dap(1).\n";

int main(int count, char **arguments) {
  if (count == 1) return session_run();
  if (strcmp(arguments[1], "--version") == 0) return puts("apolune-dap " APOLUNE_VERSION) < 0;
  bool wants_help = strcmp(arguments[1], "--help") == 0;
  fputs(USAGE, wants_help ? stdout : stderr);
  return wants_help ? EXIT_SUCCESS : EXIT_FAILURE;
}
