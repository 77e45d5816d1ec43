// A snapshot is a whole state, frozen: an image of its objects (heap/image.h), its roots, and its
// settings. taking.c makes one, and states.c makes states from it.
//
// It is immutable, and lies in a zone of its own, with its strings. The zone has counts on all else
// that the image's constants name. Each state that is made from it holds the zone until it closes.
#pragma once

#include "apolune.h"
#include "heap/collector.h"
#include "heap/image.h"
#include "heap/zones.h"
#include "snapshot/copiers.h"

// A userdata whose copier has functions to call. The snapshot owns its bytes as a state would.
typedef struct OwnedUserdata {
  struct OwnedUserdata *next;
  Reference reference;
  const ImageUserdata *contents;
  Copier copier;
} OwnedUserdata;

// All that a host or a program has set in a state, other than its values.
typedef struct StateSettings {
  HostCallbacks host;
  // If the warning function's data is the main thread's address or just past it, how far. That is
  // how our own and PUC Lua's find their state. Otherwise it is negative.
  ptrdiff_t warn_data_offset;
  void *extra_space;
  lua_Hook hook;
  int hook_mask;
  int hook_count;
  CollectorSettings collector;
  size_t memory_limit_bytes;
  double time_limit_seconds;
  double cpu_limit_seconds;
  bool keeps_account;
  IsolateLibraries libraries;
  bool avoids_cache;
} StateSettings;

struct apolune_Snapshot {
  Owner handles;   // the host and Lua's handles, which have one count on the zone between them
  Owner lifetime;  // the zone has its only count, so it ends when that is freed
  HeapImage image;
  Reference main_thread;  // it is given
  Reference registry;
  Reference shared_globals;  // the isolate's `globals`
  Reference type_metatables[LUA_NUMTYPES];
  Reference native_handles;  // the set of C libraries that the state has loaded, or nil if empty
  bool has_shared_tables;
  OwnedUserdata *owned_userdata;
  StateSettings settings;
};
