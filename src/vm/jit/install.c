// One compilation from end to end, and the other two sources of machine code: archives and a
// compile server's offers. All three end in publish().
//
// A compilation that does not give code is either *refused*, for good, or *postponed* until the
// function has been sampled many more times. One that fails for the sake of whoever asked, who had
// little room or has closed, is only *dropped*, so that it costs the next one nothing.
#include "vm/jit/install.h"
#include "platform/c_library.h"

#include <time.h>

#include "base/counters.h"
#include "base/memory.h"
#include "jit/compiler.h"
#include "jit/link.h"
#include "model/candidates.h"
#include "model/code_space.h"
#include "model/debugged_scripts.h"
#include "model/function_registry.h"
#include "model/retirement.h"
#include "model/runtime.h"
#include "platform/cancellation.h"
#include "vm/forgetting.h"
#include "vm/jit/compile_queue.h"
#include "vm/jit/helpers.h"
#include "vm/jit/reports.h"
#include "vm/jit/routines.h"
#include "vm/jit/tools/tools.h"
#include "vm/tiering.h"

// How often a function's code has been replaced before the compiler trusts its feedback less.
enum { COMPILES_BEFORE_TRUST_SEEN = 8, COMPILES_BEFORE_TRUST_NONE = 14 };

// A batch of offers is written once it is this large.
enum { BATCH_BYTES = 64 << 10 };

// The *ceiling* on a compilation's memory is linear in the function's length. A function that
// passes it is refused. Code of such a size overflows the processor's caches, and gains little.
enum { CEILING_BASE_BYTES = 16 << 20, CEILING_BYTES_PER_INSTRUCTION = 512 };

// The unit of CompileSetbacks. A retry needs a quarter more room, so there are few of them.
enum { ROOM_UNIT_BYTES = 64 << 10, ROOM_GROWTH_SHARE = 4 };

// The C stack that a compilation may need beyond the place where it last checked, which it does at
// its start and at each level of its recursion. That includes asking a compile server.
enum { STACK_RESERVE_BYTES = 32 << 10 };

typedef struct Compilation {
  CompileRequest request;
  Allowance allowance;
  Arena arena;
  jmp_buf on_exhausted;
  Job job;
  JobBindings bindings;
  Output output;
  bool may_wait;  // for a compile server
} Compilation;

static void fill_machine(Machine *machine) {
  helper_tables_fill(&machine->tables);
  for (Helper helper = 0; helper < HELPER_COUNT; helper++) {
    machine->veneers.helpers[helper] = veneer_to(machine->tables.functions[helper]);
  }
#define AS_VENEER(id, name, description) \
  machine->veneers.routines[ROUTINE_##id] = veneer_to(routine_##name);
  ROUTINES(AS_VENEER)
#undef AS_VENEER
}

// What all machine code is linked with. The first compilation makes it. NULL if the system refuses
// memory.
static const Machine *start_machine(void) {
  const Machine *ready = LOAD_ACQUIRE(runtime.jit.machine);
  if (ready || !code_space_open()) return ready;
  runtime_lock(LOCK_MACHINE);
  Machine *machine = runtime.jit.machine ? NULL : memory_allocate(MEMORY_CODE, sizeof *machine);
  if (machine) {
    fill_machine(machine);
    STORE_RELEASE(runtime.jit.machine, machine);
  }
  ready = runtime.jit.machine;
  runtime_unlock(LOCK_MACHINE);
  return ready;
}

bool install_prepare(void) {
  // If the space cannot be opened, the compilation finds that too, and is postponed.
  return !code_space_open() || code_descriptions_extend(&compiled_code_unwind_rule);
}

// From here on any isolate may run the code, and it may be forgotten. `job` is NULL for code that
// was not made from this process's feedback.
static void publish(Code *code, Counter origin, const Job *job) {
  counter_increment(origin);
  counter_add(COUNTER_JIT_LOOPS, code->loop_pc != CODE_WHOLE_FUNCTION);
  counter_add(COUNTER_JIT_ANNOUNCING, code->variant == VARIANT_ANNOUNCING);
  counter_add(COUNTER_JIT_CODE_BYTES, code->size_bytes);
  function_registry_add(code->info);
  runtime_lock(LOCK_SCRIPTS);
  function_install(code);
  if (job) forgetting_nominate(code, job);
  runtime_unlock(LOCK_SCRIPTS);
}

typedef enum { HAS_NO_CODE, HAS_STALE_CODE, HAS_CURRENT_CODE } CodeState;

static CodeState code_state(const FunctionInfo *info, int32_t loop_pc, Variant variant) {
  runtime_lock(LOCK_SCRIPTS);
  const Code *code = info->tiering.code;
  while (code && (code->loop_pc != loop_pc || !code_serves(code, variant))) code = code->older;
  CodeState state = !code                          ? HAS_NO_CODE
                    : LOAD_RELAXED(code->is_stale) ? HAS_STALE_CODE
                                                   : HAS_CURRENT_CODE;
  runtime_unlock(LOCK_SCRIPTS);
  return state;
}

// Only interpreted calls are sampled, so code that was waiting to be replaced must go.
void install_drop(CompileRequest request) {
  if (request.loop_pc != CODE_WHOLE_FUNCTION ||
      !LOAD_RELAXED(request.info->tiering.entries[request.variant]) ||
      code_state(request.info, CODE_WHOLE_FUNCTION, request.variant) != HAS_STALE_CODE) {
    return;
  }
  runtime_lock(LOCK_SCRIPTS);
  function_drop_entry(request.info, request.variant);
  runtime_unlock(LOCK_SCRIPTS);
}

// This and postpone() return what install_compiled() does: whether to try again.
static bool refuse(void) {
  counter_increment(COUNTER_JIT_REFUSED);
  return false;
}

// For a lack of memory, code space or C stack. That tends to last, and each attempt costs up to a
// whole compilation, so the function must be sampled many more times before the next.
static bool postpone(CompileRequest request) {
  counter_increment(COUNTER_JIT_POSTPONED);
  STORE_RELAXED(request.info->tiering.hotness, HOTNESS_POSTPONED);
  install_drop(request);
  return true;
}

// A refusal of plain code with no sample points has none, and leaves the function marked as queued.
static uint8_t refusal_bit(Variant variant, bool has_sample_points) {
  int index = variant + (has_sample_points ? VARIANT_COUNT : 0);
  return index ? (uint8_t)(1 << index) : 0;
}

bool install_is_worth_trying(CompileRequest request) {
  uint8_t bit = refusal_bit(request.variant, runtime_is_profiling());
  if (request.info->setbacks.refused_kinds & bit) return false;
  size_t short_bytes = (size_t)request.info->setbacks.short_room_units * ROOM_UNIT_BYTES;
  return request.room_bytes > short_bytes + short_bytes / ROOM_GROWTH_SHARE;
}

// Archives and offers have only the code that is compiled with no option.
static bool wants_ordinary_code(void) {
  return !(runtime.options.stress & STRESS_DEOPT) && !runtime_is_observed();
}

// Returns whether an archive had code for the function. That is used only as its first code: a
// replacement is asked for because guards failed, so it needs the feedback of this process.
static bool link_archived(Compilation *compilation, FunctionInfo *info, int32_t loop_pc,
                          const Machine *machine) {
  if (!LOAD_ACQUIRE(runtime.archives.list) || LOAD_RELAXED(info->tiering.compiles) ||
      !wants_ordinary_code()) {
    return false;
  }
  Job job = {0};
  JobBindings *bindings = &compilation->bindings;
  Output output = {0};
  bool is_found =
      upper_layers.archives.find_code(&compilation->arena, info, loop_pc, &job, bindings, &output);
  Code *code = is_found ? link_code(&output, &job, bindings, machine) : NULL;
  if (code) report_linked(code, &output, bindings);
  job_release(bindings);
  if (!code) return false;
  publish(code, COUNTER_JIT_ARCHIVED, NULL);
  return true;
}

bool install_wants_offer(const FunctionInfo *info, int32_t loop_pc) {
  return !LOAD_RELAXED(info->tiering.compiles) &&
         code_state(info, loop_pc, VARIANT_PLAIN) == HAS_NO_CODE;
}

static void write_batch(OfferBatch *batch) {
  ByteBuffer *bytes = &batch->bytes;
  bool is_written = batch->newest && link_write(batch->offset, bytes->bytes, bytes->size_bytes);
  for (Code *code; (code = batch->newest);) {
    batch->newest = code->older;
    if (is_written) {
      publish(code, COUNTER_JIT_OFFERED, NULL);
    } else {
      code_free(code);
    }
  }
  bytes->size_bytes = 0;
}

void install_add_offer(OfferBatch *batch, const Job *job, const JobBindings *bindings,
                       Output *output) {
  const Machine *machine = start_machine();
  Code *code = machine ? link_unwritten(output, job, bindings, machine) : NULL;
  if (!code) return;
  report_linked(code, output, bindings);
  ByteBuffer *bytes = &batch->bytes;
  size_t next_bytes = ROUND_UP(bytes->size_bytes, CODE_UNIT_BYTES);
  if (code->offset != batch->offset + next_bytes || next_bytes >= BATCH_BYTES) {
    write_batch(batch);
    batch->offset = code->offset;
  }
  static const char padding[CODE_UNIT_BYTES];
  if (byte_buffer_append(bytes, padding, code->offset - batch->offset - bytes->size_bytes) &&
      byte_buffer_append(bytes, output->bytes.items, code->size_bytes)) {
    counter_add(COUNTER_JIT_OBJECTS_REMOVED, output->sunk_count);
    code->older = batch->newest;
    batch->newest = code;
  } else {
    code_free(code);
  }
}

void install_end_batch(OfferBatch *batch) {
  write_batch(batch);
  byte_buffer_free(&batch->bytes);
}

static void take_offers(void) {
  if (LOAD_RELAXED(runtime.remote.offers_need) && wants_ordinary_code()) {
    upper_layers.remote.take_offers();
  }
}

// An offer may have come while the function was in the queue.
static bool is_answered_by_offer(const FunctionInfo *info, int32_t loop_pc) {
  take_offers();
  return code_state(info, loop_pc, VARIANT_PLAIN) == HAS_CURRENT_CODE;
}

static Trust trust_after(int replacement_count) {
  if (replacement_count >= COMPILES_BEFORE_TRUST_NONE) return TRUST_NONE;
  return replacement_count >= COMPILES_BEFORE_TRUST_SEEN ? TRUST_SEEN : TRUST_FULL;
}

// Returns the edition of the breakpoints at which the job's code is to exit, or 0 if there are
// none. Any other code of a trapped function is withdrawn as it is installed.
static uint32_t note_breakpoints(Compilation *compilation, const Bytecode *bytecode) {
  const CompileRequest *request = &compilation->request;
  if (!function_is_trapped(request->info) || request->loop_pc == CODE_WHOLE_FUNCTION ||
      request->variant != VARIANT_PLAIN) {
    return 0;
  }
  bool *marks = ARENA_NEW(&compilation->arena, bool, bytecode->length);
  compilation->job.breakpoints = marks;
  return function_mark_breakpoints(request->info, bytecode, marks);
}

static bool compile(Compilation *compilation) {
  FunctionInfo *info = compilation->request.info;
  int32_t loop_pc = compilation->request.loop_pc;
  const Bytecode *bytecode = function_revive(info);
  if (bytecode->length > JOB_LENGTH_LIMIT) return refuse();
  if (code_space_is_denied()) return false;
  const Machine *machine = start_machine();
  if (!machine) return postpone(compilation->request);
  uint32_t edition = note_breakpoints(compilation, bytecode);
  bool takes_stored = !edition && tiering_takes_stored_code(compilation->request.variant);
  if (takes_stored && link_archived(compilation, info, loop_pc, machine)) return true;
  bool uses_server = !edition && *runtime.options.jit_server.address && compilation->may_wait;
  if (takes_stored && uses_server && is_answered_by_offer(info, loop_pc)) return true;

  Job *job = &compilation->job;
  uint8_t compiles = LOAD_RELAXED(info->tiering.compiles);
  job->loop_pc = loop_pc;
  job->variant = compilation->request.variant;
  job->has_sample_points = runtime_is_profiling();
  job->trust = trust_after(compiles);
  job->stresses_exits = runtime.options.stress & STRESS_DEOPT;
  tools_prepare_job(job);
  job_describe(&compilation->arena, info, job, &compilation->bindings);
  bool is_remote =
      uses_server && upper_layers.remote.compile(&compilation->arena, job, &compilation->bindings,
                                                 &compilation->output);
  size_t ceiling_bytes =
      CEILING_BASE_BYTES + (size_t)bytecode->length * CEILING_BYTES_PER_INSTRUCTION;
  if (!is_remote)
    compilation->allowance.limit_bytes = MINIMUM(compilation->request.room_bytes, ceiling_bytes);
  IrDump dump;
  if (is_remote ? !compilation->output.bytes.count
                : !compile_job(&compilation->arena, job, &compilation->output,
                               report_ir(&compilation->bindings, &dump))) {
    return refuse();
  }
  tools_prepare_output(&compilation->arena, &compilation->output);
  Code *code = link_code(&compilation->output, job, &compilation->bindings, machine);
  if (!code) return !code_space_is_denied() && postpone(compilation->request);
  code->breakpoint_edition = edition;
  report_linked(code, &compilation->output, &compilation->bindings);
  tools_describe(code, &compilation->output, &compilation->bindings);
  counter_add(COUNTER_JIT_OBJECTS_REMOVED, compilation->output.sunk_count);
  publish(code, is_remote ? COUNTER_JIT_REMOTE : COUNTER_JIT_COMPILED, job);
  forgetting_stress();
  return true;
}

static bool handle_exhaustion(const Compilation *compilation) {
  FunctionInfo *info = compilation->request.info;
  if (compilation->allowance.has_refused) {
    if (compilation->allowance.limit_bytes < compilation->request.room_bytes) return refuse();
    counter_increment(COUNTER_LIMITS_COMPILING);
    info->setbacks.short_room_units = (uint16_t)(compilation->request.room_bytes / ROOM_UNIT_BYTES);
  } else if (compile_queue_is_ending()) {
    counter_increment(COUNTER_JIT_POSTPONED);
    info->setbacks.cut_short_count++;
  } else {
    return postpone(compilation->request);
  }
  install_drop(compilation->request);
  return true;
}

// An arena that runs out of memory jumps back here. This is a function of its own because a jump
// may undo changes to the locals of the function that set it, and `compilation` must keep them.
static NOINLINE bool compile_in_arena(Compilation *compilation) {
  compilation->arena.on_exhausted = &compilation->on_exhausted;
  compilation->arena.allowance = &compilation->allowance;
  uintptr_t stack_end = system_thread_stack_end();
  if (stack_end) compilation->allowance.stack_floor = stack_end + STACK_RESERVE_BYTES;
  if (_setjmp(compilation->on_exhausted)) return handle_exhaustion(compilation);
  arena_check_stack(&compilation->arena);
  return compile(compilation);
}

// The code that the function has is the last that it will get, so that must not be forgotten.
static void withdraw_candidates(const FunctionInfo *info) {
  runtime_lock(LOCK_SCRIPTS);
  for (Code *code = info->tiering.code; code; code = code->older) candidates_remove(code);
  runtime_unlock(LOCK_SCRIPTS);
}

// It costs a system call, so it is read only when it will be printed.
static uint64_t cpu_microseconds(void) {
  struct timespec used = {0};
  if (runtime.options.stats) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
}

bool install_compiled(CompileRequest request, bool may_wait) {
  WITHOUT_CANCELLATION;
  uint64_t start = cpu_microseconds();
  Compilation compilation = {
      .request = request, .allowance.limit_bytes = SIZE_MAX, .may_wait = may_wait};
  bool may_try_again = compile_in_arena(&compilation);
  uint8_t bit = refusal_bit(request.variant, compilation.job.has_sample_points);
  if (!may_try_again && bit) {
    // Another kind may be smaller, and the threads that run it must still get their chance.
    request.info->setbacks.refused_kinds |= bit;
    may_try_again = true;
    install_drop(request);
  }
  if (!may_try_again) withdraw_candidates(request.info);
  job_release(&compilation.bindings);
  arena_release(&compilation.arena);
  counter_add(COUNTER_JIT_CPU, cpu_microseconds() - start);
  return may_try_again;
}

void install_offers(void) {
  uint64_t start = cpu_microseconds();
  take_offers();
  counter_add(COUNTER_JIT_CPU, cpu_microseconds() - start);
}
