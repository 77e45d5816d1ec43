// The command `apolune-archive`, and every bundle, which is a copy of it with an attachment.
#include "archiver/command.h"
#include "base/memory.h"
#include "cmd/bundle/running.h"
#include "platform/commands/executables.h"

int main(int word_count, char **words) {
  Bytes attachment;
  attachment.start = executable_own_attachment(&attachment.size_bytes);
  if (attachment.start) return bundle_main(attachment, word_count, words);
  memory_stop_measuring();
  return archiver_main(word_count, words);
}
