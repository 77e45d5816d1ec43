// The archives that a process uses, and what `require` and luaL_openlibs() take from them. The
// first four belong to the ArchiveProvider of model/upper_layers.h.
#pragma once

#include "archive/archive.h"
#include "lua.h"

// What warm code, and a bundle's archive, call the main script.
#define ARCHIVE_MAIN_SCRIPT "(main)"

// How the line for a C module starts in a recorded list. Only a bundle can take such a module, and
// to any other reader the line is a comment.
#define RECORDED_LIBRARY_MARK "#C\t"

void archives_initialise_state(lua_State *L);
int archives_load_module(lua_State *L, const char *module, const char *templates);
int archives_load_file(lua_State *L, const char *module, const char *path);
void archives_record_library(lua_State *L, const char *module, const char *path);

// Has the process use a sound archive from now on. `flags` are those of apolune_openarchive().
void archives_add(Archive *archive, int flags);

// For the command, with the function of its main script on top of the stack. That script then has
// warm code as a module does.
void archives_note_main_script(const lua_State *L);

// When the library is unloaded, and no state or thread is left.
void archives_close_all(void);
