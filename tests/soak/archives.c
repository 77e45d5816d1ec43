#include "soak/archives.h"

#include <stdio.h>

#include "support/host.h"

static char folder[] = "/tmp/apolune-soak-XXXXXX";

// The text lasts until the next call.
static const char *in_folder(const char *name) {
  static char path[sizeof folder + 20];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return path;
}

static void run_in_folder(const char *command) {
  char *line;
  assert_true(asprintf(&line, "cd %s && %s", folder, command) > 0);
  assert_int_equal(system(line), 0);
  free(line);
}

void soak_archives_create(void) {
  assert_non_null(mkdtemp(folder));
  assert_int_equal(setenv("LUA_PATH", in_folder("?.lua"), true), 0);
  char *command;
  assert_true(asprintf(&command, "'%s' '%s/tests/soak/make_archives.lua' '%s' %d", APOLUNE_COMMAND,
                       APOLUNE_SOURCE_DIR, ARCHIVER_COMMAND, WARM_MODULE_COUNT) > 0);
  run_in_folder(command);
  free(command);
}

// Being strict, they turn any fault into an error, where a host would load from the files.
void soak_archives_open(void) {
  int flags = APOLUNE_ARCHIVE_STRICT;
  assert_null(apolune_openarchive(in_folder("heap.apa"), flags));
  assert_null(apolune_openarchive(in_folder("modules.apa"), flags));
  assert_null(apolune_openarchive(in_folder("warm.apa"), flags | APOLUNE_ARCHIVE_SEALED));
}

void soak_archives_remove(void) { run_in_folder("rm -r \"$PWD\""); }
