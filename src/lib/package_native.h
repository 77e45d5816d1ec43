// Shared objects that an isolate has loaded. They stay until it closes, or longer if one of their
// functions has left it; see model/held_libraries.h.
#pragma once

#include "model/isolate.h"

typedef enum { NATIVE_FOUND, NATIVE_NO_LIBRARY, NATIVE_NO_FUNCTION } NativeStatus;

// Called before the isolate has other finalizers, so that unloading comes after all of them.
void native_libraries_open(lua_State *L);

// dlopen(), for a library that the isolate then keeps. A NULL path is the program itself.
void *native_open_library(lua_State *L, const char *path, int flags);

// Pushes the function `symbol` of the library at `path`, or else the reason. For the symbol "*" it
// only makes the library's names global, and pushes true.
NativeStatus native_push_function(lua_State *L, const char *path, const char *symbol);

// The same for the function that opens `module`.
NativeStatus native_push_opener(lua_State *L, const char *path, const char *module);

// The same for a library that is loaded already.
NativeStatus native_push_opener_in(lua_State *L, void *handle, const char *module);

// The C modules that a bundle carries. `require` takes them before any file.
typedef struct BundledLibraries {
  // The file that the module came from, for messages. NULL if the bundle has no such C module.
  const char *(*origin)(const char *module);
  // A handle that lasts for ever. If that is NULL, the reason has been pushed.
  void *(*load)(lua_State *L, const char *module);
} BundledLibraries;

// Empties a copy of another state's set of libraries, so that closing this state unloads none.
void native_libraries_disown(Isolate *isolate, Table *handles);
