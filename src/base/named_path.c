#include "base/named_path.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/dialect.h"

bool named_path_expand(const char *pattern, char *path, size_t room_bytes) {
  size_t length = 0;
  for (const char *at = pattern; *at && length < room_bytes; at++) {
    if (at[0] == '%' && at[1] == 'p') {
      length += (size_t)snprintf(path + length, room_bytes - length, "%ld", (long)getpid());
      at++;
    } else if (at[0] == '%' && at[1] == 'v') {
      length += (size_t)snprintf(path + length, room_bytes - length, DIALECT_NAME);
      at++;
    } else {
      path[length++] = *at;
    }
  }
  bool fits = length < room_bytes;
  if (fits) path[length] = '\0';
  return fits;
}

bool named_path_has_process_id(const char *pattern) { return strstr(pattern, "%p") != NULL; }
