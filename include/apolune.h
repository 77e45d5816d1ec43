/* What Apolune adds to the C API of Lua 5.4. Link with -lapolune. */
#ifndef apolune_h
#define apolune_h

#include <stdio.h>

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of these headers. The build reads it from here. */
#define APOLUNE_VERSION "0.1.0"

/* The version of the library that is running. */
LUA_API const char *apolune_version(void);

/* Stores in `*value` the process-wide counter that `--stats` prints under `name`, such as
 * "jit.compiled". Returns 0 if there is no such counter. Any thread may call it at any time. */
LUA_API int apolune_counter(const char *name, uint64_t *value);

/* The name of each counter in turn, from index 0, and then NULL. The strings are static. A
 * counter's index may differ between versions. */
LUA_API const char *apolune_countername(int index);

/* Sets one option of apolune(1), such as "--jit=off", for the whole process. It overrides
 * APOLUNE_OPTIONS. Returns NULL, or a static string that says why nothing was changed. Any thread
 * may call it, until the first call of lua_newstate(), luaL_newstate(), apolune_openarchive(),
 * apolune_newchannel() or apolune_setprocesslimit() fixes the options. */
LUA_API const char *apolune_setoption(const char *option);

/* Opens the Lua module. `require` finds it unaided; a host that leaves out the package library can
 * pass this to luaL_requiref(). */
#define APOLUNE_MODULE_NAME "apolune"
LUAMOD_API int luaopen_apolune(lua_State *L);

/* ---- Limits, and other people's scripts ---- */

/* Opens what luaL_openlibs() would, less all that reaches files, processes, C modules, `debug`,
 * binary chunks or other states. */
LUA_API void apolune_opensandbox(lua_State *L);

/* Lets a sandbox `require` more modules, which run in it. `names` is like "dkjson, pl.*". They are
 * looked for along `path` and `cpath`. A NULL leaves that as it was, which at first is the usual
 * package.path or package.cpath. A C module has all the rights of the process. */
LUA_API void apolune_allowmodules(lua_State *L, const char *names, const char *path,
                                  const char *cpath);

/* Stops any call into the state, with all that it calls in turn, that has run for `seconds`. It
 * fails with LUA_ERRRUN and "time limit exceeded", which Lua code cannot catch; the next call
 * starts afresh. So does the one under way when this is called. 0 means no limit. */
LUA_API void apolune_settimelimit(lua_State *L, double seconds);

/* The same for the processor time that the state itself uses during a call, with "CPU limit
 * exceeded". Waiting, other states and compiling to machine code do not count. */
LUA_API void apolune_setcpulimit(lua_State *L, double seconds);

/* Stops the call under way, or else the next, in the same way but with "interrupted". If
 * `is_wanted` is 0, withdraws a request that has stopped nothing yet. Any thread or signal handler
 * may call it while the state is open. */
LUA_API void apolune_interrupt(lua_State *L, int is_wanted);

/* The bytes that the state has from its allocator, those of the scripts that it holds, and those of
 * the messages that it has sent and nobody has received. */
LUA_API size_t apolune_memory(lua_State *L);

/* An allocation that would take apolune_memory() past `size`, even after a full collection, fails
 * with LUA_ERRMEM. 0 means no limit. */
LUA_API void apolune_setmemorylimit(lua_State *L, size_t size);

/* The same for the sum of the "memory." counters: all that no one state owns. */
LUA_API void apolune_setprocesslimit(size_t size);

/* ---- Time slices and accounting ---- */

/* Makes each later lua_resume() of this coroutine return LUA_YIELD, with no values, once it has run
 * for `seconds` and can yield. Lua code sees nothing of that. The next lua_resume() goes on with
 * the same call, under the same limits, and drops any arguments. 0 means no slices. */
LUA_API void apolune_settimeslice(lua_State *coroutine, double seconds);

/* Whether the coroutine is suspended because its slice was over, and not by a yield. */
LUA_API int apolune_ispreempted(lua_State *coroutine);

/* Starts to count what the state uses, or starts again from zero. */
LUA_API void apolune_startaccounting(lua_State *L);

#define APOLUNE_CPU_TIME 0     /* seconds in calls, as the CPU limit counts them */
#define APOLUNE_COMPILE_TIME 1 /* seconds of compiling to machine code that it asked for */
#define APOLUNE_PEAK_MEMORY 2  /* the highest that apolune_memory() has been */
#define APOLUNE_ALLOCATED 3    /* the bytes of all objects made, garbage included */

/* One of those, since then. -1 if accounting has not been started, or `what` is none of them. */
LUA_API double apolune_usage(lua_State *L, int what);

/* ---- Finding leaks ---- */

/* Writes all that the state keeps alive to a .heapsnapshot file, for Chrome's developer tools. It
 * collects nothing, changes nothing and raises no error. Returns 0, or else the value that errno
 * had for the file, or ENOMEM. */
LUA_API int apolune_heapsnapshot(lua_State *L, const char *path);

/* ---- Profiling ---- */

#define APOLUNE_PROFILE_WALL 1        /* time by the clock, so waiting counts */
#define APOLUNE_PROFILE_CPU 2         /* processor time */
#define APOLUNE_PROFILE_ALLOCATIONS 3 /* the bytes of objects made, garbage included */

/* Starts to sample every state of the process, those that are running and those that open later.
 * Returns NULL, or a static string that says why not, as when a profile is running already. Any
 * thread may call this and the next, but no signal handler. It fixes the options. */
LUA_API const char *apolune_startprofile(int kind);

/* Ends the profile. Writes its folded stacks, for a flame graph, to `stacks`, and its lists of the
 * top functions and lines to `summary`. Either may be NULL. Returns 0 if none was running. */
LUA_API int apolune_stopprofile(FILE *stacks, FILE *summary);

/* ---- Snapshots ---- */

/* A state, frozen. Any threads may use one at the same time. */
typedef struct apolune_Snapshot apolune_Snapshot;

/* Collects the state's garbage, and freezes a copy of all but its stack, which outlives the state.
 * `L` is the main thread, and no Lua function is running. Raises an error, with the path to the
 * value, if the state holds a coroutine, an open file, or another userdata that has no copier. */
LUA_API apolune_Snapshot *apolune_snapshot(lua_State *L);

/* A new state, as that one was, with its limits and callbacks and an empty stack. A NULL `allocate`
 * means the allocator of luaL_newstate(). Returns NULL out of memory, or if a copier fails. */
LUA_API lua_State *apolune_newstatefrom(apolune_Snapshot *snapshot, lua_Alloc allocate, void *data);

/* The states that were made from it go on working. NULL is allowed. */
LUA_API void apolune_freesnapshot(apolune_Snapshot *snapshot);

/* `to` starts as a copy of the bytes at `from`, and this makes it own whatever they refer to.
 * Returns 0 if it cannot. Several threads may be copying from the same bytes. */
typedef int (*apolune_Copy)(void *to, const void *from, size_t size);

/* Undoes that for a copy which no finalizer will see, such as the snapshot's own. */
typedef void (*apolune_Release)(void *bytes, size_t size);

/* Lets snapshots copy each userdata whose metatable is the table at `index`. Either function may be
 * NULL, as both are for plain data. Neither may use a state or raise an error. */
LUA_API void apolune_setcopier(lua_State *L, int index, apolune_Copy copy, apolune_Release release);

/* ---- The compilation cache ---- */

/* Whether this state's later loads share scripts with the rest of the process. They do at first. */
LUA_API void apolune_usecache(lua_State *L, int is_on);

/* Frees the bytecode and machine code of every function that is not running. What another state
 * has loaded too is freed after that state's next full collection. */
LUA_API void apolune_flush(lua_State *L);

/* Like lua_dump(), but writes code-cache data for the whole chunk that the function on top of the
 * stack came from. Returns 1 if that is not a Lua function loaded from text. */
LUA_API int apolune_dumpcache(lua_State *L, lua_Writer writer, void *writer_data);

/* Like luaL_loadbufferx(), but reads the code-cache data, if that is not NULL, and so parses
 * nothing. If it cannot, it compiles the chunk. `*refusal`, unless `refusal` is NULL, is set to a
 * static string that says why, or to NULL. */
LUA_API int apolune_loadcached(lua_State *L, const char *chunk, size_t size, const char *chunk_name,
                               const char *mode, const char *data, size_t data_size,
                               const char **refusal);

/* ---- Startup archives ---- */

#define APOLUNE_ARCHIVE_SEALED 1 /* its modules are used without a look at their files */
#define APOLUNE_ARCHIVE_STRICT 2 /* damage that is found later is a Lua error */

/* Maps an archive that apolune-archive made, until the process ends. From then on `require` takes
 * modules from it in every state, and luaL_openlibs() leaves a state as if it had required the
 * archive's init modules. Returns NULL, or a static string that says why it cannot be used. */
LUA_API const char *apolune_openarchive(const char *path, int flags);

/* ---- Loading in the background ---- */

/* A load belongs to no state. Any thread may use it, one at a time, until it is finished or
 * cancelled, which frees it. Every argument is copied. It has a thread only while some state is
 * open, and without one its work is done when it is finished. */
typedef struct apolune_Load apolune_Load;

/* The arguments are those of apolune_loadcached(). Returns NULL out of memory. */
LUA_API apolune_Load *apolune_startload(lua_State *L, const char *chunk_name, const char *mode,
                                        const char *data, size_t data_size);

/* Gives it the next piece of the chunk. Work starts with the first, and nothing follows the last.
 */
LUA_API void apolune_feedload(apolune_Load *load, const char *piece, size_t size, int is_last);

/* Whether apolune_finishload() would return without waiting. */
LUA_API int apolune_pollload(apolune_Load *load);

/* Ends the chunk, waits for the load, and pushes and returns what apolune_loadcached() would. */
LUA_API int apolune_finishload(lua_State *L, apolune_Load *load, const char **refusal);

/* Returns at once. */
LUA_API void apolune_cancelload(apolune_Load *load);

/* ---- Typed C functions ---- */

/* One lua_newstate() with its coroutines, as a typed function sees it. */
typedef struct apolune_Isolate apolune_Isolate;

/* What a typed function is cast to. */
typedef void (*apolune_Typed)(void);

/* Pushes a Lua function that checks its arguments and calls a plain C function, which machine code
 * does directly. `signature` is like "number(isolate, Point, integer)", and must match the
 * function:
 *
 *   name       C type                 as a parameter            as the result
 *   void                                                        no value
 *   integer    lua_Integer            luaL_checkinteger()       an integer
 *   number     lua_Number             luaL_checknumber()        a float
 *   boolean    bool                   lua_toboolean()           a boolean
 *   string     const char *           luaL_checkstring()        a copy, or nil for NULL
 *   lstring    const char *, size_t   luaL_checklstring()
 *   isolate    apolune_Isolate *      first; takes no argument
 *   any other  void *                 luaL_checkudata(), with the metatable that has that name now
 *
 * There may be 7 parameters, which may make 6 C arguments that are not floats. A bad signature
 * raises an error. The function must return, and may not use any lua_State of its isolate. */
LUA_API void apolune_pushtyped(lua_State *L, apolune_Typed function, const char *signature);

/* For a typed function that is running: once it returns, its result is ignored and a copy of
 * `message` is raised, as by luaL_error(). */
LUA_API void apolune_fail(apolune_Isolate *isolate, const char *message);

/* What lua_getextraspace() gives for the main thread, where a host can keep its own pointer. */
LUA_API void *apolune_extraspace(apolune_Isolate *isolate);

/* ---- Shared tables ---- */

/* Replaces the table on top of the stack with a deep, read-only copy that every state in the
 * process can read in place, and publishes that under `name`. If nil is on top, withdraws the name.
 * Raises an error, and publishes nothing, if something in the table cannot be shared. */
LUA_API void apolune_publish(lua_State *L, const char *name);

/* Pushes the table last published under `name`, or nil. Returns its type. */
LUA_API int apolune_shared(lua_State *L, const char *name);

/* Changes the shared table at `index` for every state at once: removes the keys listed in the table
 * at `removals`, unless that is 0, and then gives it copies of the entries of the table at
 * `changes`. After an error it is unchanged. */
LUA_API void apolune_patch(lua_State *L, int index, int changes, int removals);

/* ---- Channels ---- */

/* A queue of messages, as `apolune.channel` makes. It belongs to no state, and any number of
 * threads may use it at once, whether or not a state is open. It is freed when the last reference
 * goes: the host's, or that of a state's handle, or of a message. */
typedef struct apolune_Channel apolune_Channel;

/* It holds up to `capacity` messages; 0 means any number. The caller has one reference to it.
 * Returns NULL out of memory. */
LUA_API apolune_Channel *apolune_newchannel(size_t capacity);

/* Take and give up a reference. */
LUA_API void apolune_retainchannel(apolune_Channel *channel);
LUA_API void apolune_releasechannel(apolune_Channel *channel);

/* Pushes the state's handle for the channel, which has a reference of its own. */
LUA_API void apolune_pushchannel(lua_State *L, apolune_Channel *channel);

/* The channel of the handle at `index`, or NULL for any other value. It takes no reference. */
LUA_API apolune_Channel *apolune_tochannel(lua_State *L, int index);

#define APOLUNE_CHANNEL_TIMEOUT (-1)
#define APOLUNE_CHANNEL_CLOSED (-2)

/* These two return the number of values in the message, or one of those codes. They wait for up to
 * `seconds`, or without end if that is negative. If a call is under way on `L`, its time limit and
 * apolune_interrupt() end the wait too, with their errors. */

/* Pops `count` values, of which the first is not nil, and sends them as one message. Raises an
 * error if one cannot be sent, or if the message does not fit the state's memory limit. */
LUA_API int apolune_send(lua_State *L, apolune_Channel *channel, int count, double seconds);

/* Pushes the values of the next message, and makes room for them on the stack. A closed channel
 * first gives what it holds. */
LUA_API int apolune_receive(lua_State *L, apolune_Channel *channel, double seconds);

/* Refuses further messages, and wakes all that wait. It gives up no reference. */
LUA_API void apolune_closechannel(apolune_Channel *channel);

/* The number of messages that wait to be received. */
LUA_API size_t apolune_channellength(apolune_Channel *channel);

/* A descriptor for poll() that is readable while the channel has a message or is closed. The first
 * call makes it, and freeing the channel closes it; the host may not read, write or close it.
 * Returns -1, with errno set, if the system refuses. */
LUA_API int apolune_channeldescriptor(apolune_Channel *channel);

#ifdef __cplusplus
}
#endif

#endif
