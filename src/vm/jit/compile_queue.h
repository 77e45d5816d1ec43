// The functions that wait to be compiled, and the one thread that compiles them. A hot function
// goes on being interpreted until its code is installed, so a program does not wait for the
// compiler. The thread is a service (model/threads.h): it starts when there is work for it.
#pragma once

#include "model/isolate.h"
#include "model/script.h"

// Has `info` compiled, whole or from the loop at `loop_pc`, unless it is waiting already. The
// caller has a frame of it. In eager mode, or if no thread can start, it is done on return. The
// request may also be dropped, and is then made again if the function stays hot. The compiler
// works within the room that the isolate has under its memory limit. If the isolate has a
// meter, that is charged for the time.
void compile_queue_add(Isolate *isolate, FunctionInfo *info, int32_t loop_pc, Variant variant);

// Before an isolate with a meter is freed. Its requests stay, and nobody is charged for them.
void compile_queue_forget(const Isolate *isolate);

// Has the compile server asked about the scripts loaded lately, all at once. In eager mode, and
// with --no-threads, that is left to the next compilation.
void compile_queue_add_offers(void);

// Returns when the requests made so far are done, and have given up their scripts.
void compile_queue_wait(void);

// For the compile server's client, on any thread and with no lock: whether the caller is the
// compile thread, and whether it is that and must drop its work.
bool compile_queue_is_own_thread(void);
bool compile_queue_is_ending(void);
