// Joins the layers together: only the topmost may name the functions that the lower ones call.
#include "model/upper_layers.h"

#include "archive/use.h"
#include "archive/warm.h"
#include "coverage/coverage.h"
#include "debugger/agent.h"
#include "debugger/stops.h"
#include "lib/buffer/library.h"
#include "lib/characters.h"
#include "remote/client.h"
#include "remote/offers.h"
#include "share/channel.h"
#include "vm/jit/exit.h"
#include "vm/jit/tools/jitdump.h"
#include "vm/jit/tools/perf_map.h"

static void continue_in_child(void) {
  channels_continue_in_child();
  agent_continue_in_child();
  coverage_continue_in_child();
#if APOLUNE_HAS_JIT
  remote_continue_in_child();
  perf_map_continue_in_child();
  jitdump_continue_in_child();
#endif
}

static void close_all(void) {
  archives_close_all();
  characters_close_all();
  coverage_close();
#if APOLUNE_HAS_JIT
  perf_map_close();
  jitdump_close();
#endif
}

UpperLayers upper_layers = {
    .archives.initialise_state = archives_initialise_state,
    .archives.load_module = archives_load_module,
    .archives.load_file = archives_load_file,
    .archives.record_library = archives_record_library,
#if APOLUNE_HAS_JIT
    .archives.find_code = warm_find_code,
    .remote = {.prepare = remote_prepare, .compile = remote_compile, .take_offers = offers_take},
    .complete_frames = exit_write_unwritten,
#endif
    .debugger = {agent_add_isolate, agent_remove_isolate, agent_add_script, agent_poll,
                 stops_reach_line, stops_meet_error},
    .buffer_metatable = buffer_try_metatable,
    .continue_in_child = continue_in_child,
    .close = close_all,
};
