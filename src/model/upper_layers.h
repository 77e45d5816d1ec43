// A layer includes only those below it, yet a few things must go the other way: `require` asks the
// archives for a module, the compile thread asks the compile server for code, and fork() and
// dlclose() concern everyone. This table is the whole list of such calls. module/upper_layers.c
// fills it in at compile time.
#pragma once

#include "model/value.h"

struct Arena;
struct FunctionInfo;
struct Isolate;
struct Job;
struct JobBindings;
struct Output;
struct Script;

enum { MODULE_NOT_ARCHIVED = -1 };

// What the libraries and the VM ask of src/archive.
typedef struct ArchiveProvider {
  // Leaves a state with new libraries as if it had required every archive's init modules.
  void (*initialise_state)(lua_State *L);
  // Pushes a file's name, then does as luaL_loadfile(); or returns MODULE_NOT_ARCHIVED. `templates`
  // is `package.path`, or NULL if that is no string.
  int (*load_module)(lua_State *L, const char *module, const char *templates);
  // Does as luaL_loadfile(), for a module that is not archived.
  int (*load_file)(lua_State *L, const char *module, const char *path);
  // Notes that a C module was found in this file, if the modules of the run are being recorded.
  void (*record_library)(lua_State *L, const char *module, const char *path);
  // Fills in the last three, which start as zeros, as describing and compiling the function would.
  bool (*find_code)(struct Arena *arena, struct FunctionInfo *info, int32_t loop_pc,
                    struct Job *job, struct JobBindings *bindings, struct Output *output);
} ArchiveProvider;

// What the VM asks of src/remote. A build with no JIT has none of it.
typedef struct RemoteProvider {
  void (*prepare)(void);  // see remote/client.h
  // False if the job must be compiled here; true, with an empty output, if it is too large.
  bool (*compile)(struct Arena *arena, const struct Job *job, const struct JobBindings *bindings,
                  struct Output *output);
  void (*take_offers)(void);  // see remote/offers.h
} RemoteProvider;

// What the cache and the VM tell src/debugger, in a process that has --debug-socket.
typedef struct DebuggerProvider {
  void (*add_isolate)(struct Isolate *isolate);  // gives it `traps`, if there is memory for that
  void (*remove_isolate)(struct Isolate *isolate);
  void (*add_script)(struct Script *script);  // at each load, before any of it runs
  void (*poll)(lua_State *L);                 // serves INTERRUPT_DEBUGGER
  // The isolate may stop in these two, and run the user's code. `line` has just been started and
  // may have a breakpoint, or is 0. An error is on top of the stack, and no handler has seen it.
  void (*reach_line)(lua_State *L, int line, bool ends_step);
  void (*meet_error)(lua_State *L);
} DebuggerProvider;

typedef struct UpperLayers {
  ArchiveProvider archives;
  RemoteProvider remote;
  DebuggerProvider debugger;
  // For a message that brings a buffer; see lib/buffer/library.h.
  Table *(*buffer_metatable)(struct Isolate *isolate);
  // For the collector: does as frames_complete() for the frame at `base`, whose link asks for it.
  void (*complete_frames)(const struct Isolate *isolate, Value *base);
  // Runs in the child of a fork(), which has one thread and finds every lock free.
  void (*continue_in_child)(void);
  // Gives back what those layers hold, other than memory, when the library is unloaded.
  void (*close)(void);
} UpperLayers;

// The product never writes to it. Tests of the compile protocol put their own server in `remote`.
extern __attribute__((visibility("hidden"))) UpperLayers upper_layers;
