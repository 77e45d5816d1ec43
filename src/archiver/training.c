#include "archiver/training.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "archive/module_file.h"
#include "archive/warm_format.h"
#include "archiver/listing.h"
#include "base/build_identity.h"
#include "platform/commands/files.h"

static bool take_largest(Build *build, Bytes recordings, const char *path) {
  for (size_t at = 0; at < recordings.size_bytes;) {
    WarmHeader header = {0};
    const char *start = recordings.start + at;
    size_t rest_bytes = recordings.size_bytes - at;
    memcpy(&header, start, MINIMUM(sizeof header, rest_bytes));
    if (header.build != build_identity) return complain("%s: not recorded by this build", path);
    if (header.size_bytes > rest_bytes || header.size_bytes < sizeof header ||
        header.checksum != warm_checksum(start, header.size_bytes)) {
      return complain("%s: truncated or damaged", path);
    }
    if (header.size_bytes > build->warm_code.size_bytes) {
      build->warm_code.size_bytes = 0;
      buffer_add(&build->warm_code, start, header.size_bytes);
      static const char padding[ARCHIVE_ALIGNMENT_BYTES];
      buffer_add(&build->warm_code, padding, -header.size_bytes % sizeof padding);
    }
    at += header.size_bytes;
  }
  if (!recordings.size_bytes) complain("note: the training run made no machine code to store");
  return true;
}

bool training_add_code(Build *build, const char *path) {
  ByteBuffer recordings = {0};
  int error = module_read_file(path, &recordings);
  bool is_added = error ? complain("cannot read %s: %s", path, strerror(error))
                        : take_largest(build, bytes_of_buffer(&recordings), path);
  byte_buffer_free(&recordings);
  return is_added;
}

void training_follow_stand_ins(Build *build) {
  const WarmHeader *header = (const WarmHeader *)build->warm_code.bytes;
  for (uint32_t i = 0; header && i < header->module_count; i++) {
    WarmModule *warm = (WarmModule *)&warm_modules(header)[i];
    const Module *module = listing_find(build, build_count(build), warm_name(header, warm));
    if (module && module->record.parts[PART_CODE].size_bytes &&
        module->chunk_checksum == warm->chunk_checksum) {
      warm->chunk_checksum = module->record.parts[PART_SOURCE].checksum;
    }
  }
}

extern char **environ;

static bool run_to_end(char *const *command) {
  pid_t child;
  int status, error = posix_spawnp(&child, command[0], NULL, NULL, command, environ);
  if (error) return complain("cannot run %s: %s", command[0], strerror(error));
  if (waitpid(child, &status, 0) < 0) return complain("cannot wait: %s", strerror(errno));
  if (WIFSIGNALED(status)) return complain("the training run: %s", strsignal(WTERMSIG(status)));
  // Linters and test runners do their work and then fail.
  if (WEXITSTATUS(status)) complain("note: the training run exited with %d", WEXITSTATUS(status));
  return true;
}

// Makes a file in memory for the training run to record into, so that nothing is left behind
// however this ends. Its path is added to APOLUNE_OPTIONS as the value of `option`.
static void prepare_recording(const char *option, char path[static MEMORY_FILE_PATH_BYTES]) {
  if (!file_create_in_memory(option, path)) out_of_memory();
  const char *inherited = getenv("APOLUNE_OPTIONS");
  char *options = text_format("%s %s=%s", inherited ? inherited : "", option, path);
  if (setenv("APOLUNE_OPTIONS", options, true) != 0) out_of_memory();
  free(options);
}

bool training_run(Build *build, char *const *command, bool wants_code) {
  char list[MEMORY_FILE_PATH_BYTES], code[MEMORY_FILE_PATH_BYTES];
  prepare_recording("--archive-record", list);
  if (wants_code) prepare_recording("--archive-record-code", code);
  size_t count = build_count(build);
  return run_to_end(command) && listing_add_list(build, list, NULL) &&
         (build_count(build) > count || build->is_bundle ||
          complain("the training run required no Lua module on Apolune")) &&
         (!wants_code || training_add_code(build, code));
}
