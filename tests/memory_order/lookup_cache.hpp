// One thread fills a shared type's lookup cache, and replaces it with a larger one, while another
// probes it. A probe may miss, but an entry that it finds must be whole.
//
// The filler stands for l1_insert() and replace_l1() in heap/type_caches.c, and for l1_build() and
// place() in heap/l1.c. Fillers exclude each other with LOCK_ZONES, so one is enough. The probes
// stand for lookup_cache_find() in model/lookup_cache.h, and for the machine code that
// expand_lookup() in jit/lowering/probes.c makes. grace_period.hpp frees the replaced cache.
#pragma once

#include "model.hpp"

struct LookupCacheModel : Model {
  static constexpr unsigned THREAD_COUNT = 2;
  // The two names have the same hash, so the second goes into the second entry.
  enum { FIRST_NAME = 1, SECOND_NAME };
  enum { EMPTY, SMALL, LARGE, CACHE_COUNT };
  enum { ENTRY_COUNT = 3 };

  struct Entry {
    Atomic atom_id;
    Plain value;
  };
  struct Cache {
    Plain first_position;  // for `hash & offset_mask`
    Entry entries[ENTRY_COUNT];
  };
  Cache caches[CACHE_COUNT];
  Atomic lookup_cache;

  static int value_of(int name) { return 10 * name; }

  LookupCacheModel() {
    for (Cache &cache : caches) {
      int content = &cache == &caches[EMPTY] ? 0 : GARBAGE;
      cache.first_position($) = content;
      for (Entry &entry : cache.entries) {
        entry.atom_id($).store(content, relaxed);
        entry.value($) = content;
      }
    }
    lookup_cache($).store(EMPTY, relaxed);
  }

  static void place(Entry &entry, int name) {
    entry.value($) = value_of(name);
    entry.atom_id($).store(name, release("place"));
  }

  static void clear(Cache &cache) {
    cache.first_position($) = 0;
    for (Entry &entry : cache.entries) entry.atom_id($).store(0, relaxed);
  }

  void fill() {
    clear(caches[SMALL]);
    lookup_cache($).store(SMALL, release("replace_l1"));
    place(caches[SMALL].entries[0], FIRST_NAME);

    clear(caches[LARGE]);
    place(caches[LARGE].entries[0], FIRST_NAME);
    lookup_cache($).store(LARGE, release("replace_l1"));
    place(caches[LARGE].entries[1], SECOND_NAME);
  }

  static Entry *first_entry(Cache &cache) { return &cache.entries[cache.first_position($).load()]; }

  Entry *find_in_c(int name) {
    for (Entry *entry = first_entry(caches[lookup_cache($).load(acquire("lookup"))]);; entry++) {
      int found = entry->atom_id($).load(acquire("lookup_cache_find"));
      if (found == name) return entry;
      if (!found) return nullptr;
    }
  }

  // This loads an id that did not match a second time, plainly, to see whether the run ends there.
  Entry *find_in_machine_code(int name) {
    Entry *entry = first_entry(caches[lookup_cache($).load(acquire("expand_lookup"))]);
    if (entry->atom_id($).load(acquire("finish_if_entry_is_for, first entry")) == name) {
      return entry;
    }
    while (entry->atom_id($).load(relaxed)) {
      entry++;
      if (entry->atom_id($).load(acquire("finish_if_entry_is_for, later entry")) == name) {
        return entry;
      }
    }
    return nullptr;
  }

  void probe() {
    int name = rl::rand(2) ? FIRST_NAME : SECOND_NAME;
    Entry *entry = rl::rand(2) ? find_in_c(name) : find_in_machine_code(name);
    RL_ASSERT(!entry || entry->value($) == value_of(name));
  }

  void run(unsigned thread) override { thread == 0 ? fill() : probe(); }
};
