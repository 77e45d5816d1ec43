"""What each row is called in a report. The keys are the words that the benchmarks use for them."""

# Are We Fast Yet's programs keep the names that they are known by.
PROGRAMS = {
    "cjson_rt": "lua-cjson (C) writes and reads JSON",
    "dkjson_rt": "dkjson writes and reads JSON",
    "lpeg_lex": "LPeg (C) splits Lua source into tokens",
    "luacheck_pl": "Luacheck checks Penlight",
    "markdown_doc": "markdown.lua renders a document",
    "pl_template": "Penlight fills a template",
    "pl_xml": "Penlight writes and reads XML",
    "array": "arrays",
    "coroutine": "coroutines",
    "matrix": "matrices",
    "recursion": "recursion",
    "sort": "sorting",
    "string": "strings",
}

# By the measurement, and then by the figure that it prints.
FIGURES = {
    "start": {"empty_script_us": "run an empty script, µs"},
    "first load": {
        "files_ms": "Penlight's files, ms",
        "snippets_ms": "100,000 one-line chunks, ms",
        "data_x1_ms": "a table of 12,500 records, ms",
        "statements_x1_ms": "12,500 lines of statements, ms",
        "nesting_x1_ms": "functions nested 40 deep, ms",
        "data_x4_ms": "a table of 50,000 records, ms",
        "statements_x4_ms": "50,000 lines of statements, ms",
        "nesting_x4_ms": "functions nested 160 deep, ms",
    },
    "cached": {
        "parse_miss_us": "from text: a miss, µs",
        "parse_partial_hit_us": "from text: a partial hit, µs",
        "parse_hit_us": "from text: a hit, µs",
        "streamed_miss_us": "streamed, on all threads: a miss, µs",
        "streamed_partial_hit_us": "streamed, on all threads: a partial hit, µs",
        "data_miss_us": "from code-cache data: a miss, µs",
        "data_partial_hit_us": "from code-cache data: a partial hit, µs",
        "background_start_us": "in the background: starting it, µs",
        "background_commit_us": "in the background: finishing a merge, µs",
        "commit_percent_of_read": "that finish, as % of reading the data",
    },
    "snapshot": {
        "unused_us": "make it and close it, µs",
        "little_us": "the same, and encode one record, µs",
        "little_kb": "its size after that, kB",
        "everything_us": "the same, and look in every table, µs",
        "everything_kb": "its size after looking, kB",
    },
    "incremental": {"worst_pause_ms": "incremental mode, ms"},
    "generational": {"worst_pause_ms": "generational mode, ms"},
    "embed empty": {
        "state_us": "a new state with the libraries, µs",
        "state_bytes": "a new state with the libraries, bytes",
    },
    "embed loaded": {
        "state_us": "a new state with 19 modules, µs",
        "state_bytes": "a new state with 19 modules, bytes",
    },
    "embed requests": {"request_us": "a JSON request, among 200 states, µs"},
    "embed calls": {
        "c_to_lua_ns": "a call from C to Lua, ns",
        "lua_to_c_ns": "a call from Lua to C, ns",
        "resume_yield_ns": "a resume and a yield, ns",
    },
    "typed call": {
        "floats_ns": "with two floats, ns",
        "userdata_ns": "with a userdata and an integer, ns",
        "method_ns": "the same as a method, ns",
    },
    "threads": {"work_of_2_over_1": "two threads' throughput over one's"},
    "calls": {
        "depth_1_ns": "call a method of the object's class, ns",
        "depth_16_ns": "call a method 16 classes up, ns",
        "depth_16_over_depth_1": "16 classes up, over the object's class",
        "large_over_small": "a class with 1,000 keys, over a small one",
        "depth_16_shared_ns": "16 shared classes up, ns",
    },
    "l2": {"depth_16_ns": "16 classes up, cached in L2, ns"},
    "reads": {
        "local_ns": "read a record of a local table, ns",
        "shared_ns": "read a record of a shared table, ns",
        "shared_over_local": "shared over local",
    },
    "patches": {"unread_ns": "patch a table that no other state reads, ns"},
    "isolates none": {"kB_each": "an isolate with no data, kB"},
    "isolates shared": {"kB_each": "an isolate that shares 10,000 records, kB"},
    "isolates copied": {"kB_each": "an isolate with a copy of them, kB"},
}
