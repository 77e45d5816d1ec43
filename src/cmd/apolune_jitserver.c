// The command `apolune-jitserver`, which compiles for many processes and remembers the code.
#include <stdio.h>

#include "server/server.h"

int main(int count, char **arguments) {
  static Settings settings;
  setvbuf(stderr, NULL, _IOLBF, 0);
  settings_read(&settings, count, arguments);
  return server_run(&settings);
}
