// The command `apolune-archive`.
#include "archiver/command.h"
#include "base/memory.h"

int main(int word_count, char **words) {
  memory_stop_measuring();
  return archiver_main(word_count, words);
}
