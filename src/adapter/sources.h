// The files of a program. The agent knows each by its real path, while the client may have reached
// it through a link, and would open a second window for another spelling.
#pragma once

#include <limits.h>

#include "adapter/client.h"
#include "debugger/packets.h"

// Gives the real path of one that the client has named, and remembers its spelling.
void sources_resolve(const char *path, char real_path[static PATH_MAX]);

// The client's `Source` for a script, from the fields of a frame.
json_t *sources_describe(uint32_t script_id, PacketText real_path, PacketText chunk_name);

// The file as a script with one count, or NULL if it cannot be read or has an error.
Script *sources_compile(const char *path);
