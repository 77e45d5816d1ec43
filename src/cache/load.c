#include "cache/load.h"

#include "base/counters.h"
#include "cache/table.h"
#include "coverage/coverage.h"
#include "model/retirement.h"
#include "model/runtime.h"

static void release(Script **script) {
  if (*script) owner_release(&(*script)->owner);
  *script = NULL;
}

static void discard_made(CachedLoad *load, LoadStatus status) {
  release(&load->made.script);
  load_result_free_message(&load->made);
  load->made.status = status;
}

static void refuse_data(CachedLoad *load, const char *reason) {
  load->refusal = reason;
  load->data.bytes = NULL;
  load->has_compiled = false;
  discard_made(load, LOAD_OK);
}

static void read_data(CachedLoad *load) {
  load->made = code_data_read(load->data, &load->input);
  load->has_compiled = true;
  if (load->made.status == LOAD_INVALID) {
    refuse_data(load, CODE_DATA_DAMAGED);
  } else if (load->made.script && load->made.script->depth > load->input.depth_limit) {
    refuse_data(load, NULL);  // it nests too deeply, and compiling the text will say so
  } else {
    counter_increment(COUNTER_CACHE_DATA_READ);
  }
}

void cached_load_read_data_early(CachedLoad *load) {
  const char *reason = code_data_check(load->data);
  if (reason) {
    refuse_data(load, reason);
  } else {
    read_data(load);
  }
}

void cached_load_compile_stream(CachedLoad *load, SourceStream *stream) {
  counter_increment(COUNTER_CACHE_STREAMED);
  load->made = compile_stream(&load->input, stream);
  load->has_compiled = true;
}

static void note_found(CachedLoad *load, Script *found) {
  load->found = found;
  if (!found) return;
  load->found_top_level = function_revive(found->functions[0]) != NULL;
}

// Data is checked even if it will not be needed, so that what a host is told does not depend on
// what the cache happens to hold.
void cached_load_look_up(CachedLoad *load) {
  const LoadInput *input = &load->input;
  if (!load_mode_allows(input->mode, chunk_is_binary(input->bytes, input->size_bytes))) {
    load->made = load_refuse_mode(input);
    load->has_compiled = true;
    return;
  }
  if (load->data.bytes) {
    bool is_checked = load->has_compiled || load->data.is_archived;
    const char *reason = is_checked ? NULL : code_data_check(load->data);
    if (!reason) reason = code_data_check_source(load->data, &load->input);
    if (reason) refuse_data(load, reason);
  }
  if (load->uses_cache && load->made.status == LOAD_OK) note_found(load, cache_find(&load->input));
}

static void complete_from_data(CachedLoad *load) {
  if (script_set_source(load->made.script, load->input.bytes, load->input.size_bytes)) {
    script_complete(load->made.script);
  } else {
    discard_made(load, LOAD_OUT_OF_MEMORY);
  }
}

void cached_load_compile(CachedLoad *load) {
  if (load->found_top_level) return;
  // A script made from archived data starts with no bytecode, so it has none to merge.
  if (load->found && load->data.is_archived) load->data.bytes = NULL;
  if (load->data.bytes && !load->has_compiled) read_data(load);
  if (load->has_compiled) {
    if (load->data.bytes && load->made.script && !load->found) complete_from_data(load);
  } else if (load->found) {
    if (!merge_prepare_top_level(&load->merge, load->found, load->input.allowance)) {
      load->made.status = LOAD_OUT_OF_MEMORY;
    }
  } else {
    const LoadInput *input = &load->input;
    bool is_binary = chunk_is_binary(input->bytes, input->size_bytes);
    load->made = is_binary ? chunk_read(input) : compile_source(input);
  }
}

void cached_load_prepare(CachedLoad *load) {
  Script *made = load->made.script;
  if (!load->found || !made) return;
  discard_made(load, merge_prepare(&load->merge, load->found, made) ? LOAD_OK : LOAD_OUT_OF_MEMORY);
}

static void commit_merge(CachedLoad *load) {
  counter_increment(load->found_top_level ? COUNTER_CACHE_HITS : COUNTER_CACHE_PARTIAL_HITS);
  if (merge_commit(&load->merge)) {
    counter_increment(COUNTER_CACHE_MERGES);
    assert(merge_verify(load->found));
  }
  load->made.script = load->found;
  load->found = NULL;
}

LoadResult cached_load_commit(CachedLoad *load) {
  if (load->refusal) counter_increment(COUNTER_CACHE_DATA_REFUSED);
  if (load->made.script && !coverage_add_script(load->made.script)) {
    discard_made(load, LOAD_OUT_OF_MEMORY);
  }
  if (load->uses_cache && load->made.script) {
    note_found(load, cache_add(load->made.script));
    counter_increment(load->found ? COUNTER_CACHE_LATE_MERGES : COUNTER_CACHE_MISSES);
    cached_load_prepare(load);
  }
  if (load->found && load->made.status == LOAD_OK) commit_merge(load);
  LoadResult result = load->made;
  load->made = (LoadResult){0};
  cached_load_abandon(load);
  if (load->uses_cache && result.script) cache_keep(result.script);
  if (*runtime.options.debug_socket && result.script)
    upper_layers.debugger.add_script(result.script);
  return result;
}

LoadResult cached_load_run(CachedLoad *load) {
  cached_load_look_up(load);
  cached_load_compile(load);
  cached_load_prepare(load);
  return cached_load_commit(load);
}

void cached_load_abandon(CachedLoad *load) {
  merge_abandon(&load->merge);
  discard_made(load, LOAD_OK);
  release(&load->found);
}
