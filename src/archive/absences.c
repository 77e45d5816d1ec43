#include "archive/absences.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool is_inside(const char *path, const char *folder, size_t folder_length) {
  return strncmp(path, folder, folder_length) == 0 && path[folder_length] == '/';
}

static bool is_known(const Absences *absences, const char *path) {
  const char *end = absences->folders + absences->size_bytes;
  for (const char *folder = absences->folders; folder < end; folder += strlen(folder) + 1) {
    if (is_inside(path, folder, strlen(folder))) return true;
  }
  return false;
}

static void remember(Absences *absences, const char *folder) {
  size_t size_bytes = strlen(folder) + 1;
  if (size_bytes > sizeof absences->folders - absences->size_bytes) return;
  memcpy(absences->folders + absences->size_bytes, folder, size_bytes);
  absences->size_bytes += size_bytes;
}

// Only these errors would stop open() too. Any other may be a passing shortage, which proves
// nothing.
static bool is_missing(const char *path) {
  struct stat status;
  return stat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES);
}

static bool cut_to_missing_folder(char *path, const char *expected) {
  char *slash = strrchr(path, '/');
  size_t length = slash ? (size_t)(slash - path) : 0;
  bool is_current = length == 1 && *path == '.';
  if (!length || is_current || is_inside(expected, path, length)) return false;
  *slash = 0;
  if (is_missing(path)) return true;
  *slash = '/';
  return false;
}

Absence absences_prove(Absences *absences, char *path, const char *expected) {
  if (strcmp(path, expected) == 0) return NOT_ABSENT;
  if (is_known(absences, path)) return KNOWN_ABSENT;
  if (!cut_to_missing_folder(path, expected)) return is_missing(path) ? NEWLY_ABSENT : NOT_ABSENT;
  while (absences->serves_many_modules && cut_to_missing_folder(path, expected)) continue;
  remember(absences, path);
  return NEWLY_ABSENT;
}
