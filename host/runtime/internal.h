/* internal.h: the inside of a state, and what the runtime's files need of each other. */
#pragma once

#include <lauxlib.h>

#include "runtime/call.h"
#include "runtime/heap.h"
#include "runtime/lock.h"

enum { STATE_IDLE_THREADS = 128 };

/* What the watchdog has seen of a state. Only its thread touches this. */
struct observation {
    uint64_t turn;
    int64_t cpu_start_ns;
    int64_t held_ms;
    int64_t unheeded_ms; /* since the hook last answered a signal */
    unsigned hook_runs;
};

struct state {
    struct lock lock;

    /* Written by the lock's holder, for the watchdog. */
    _Atomic(struct call *) holder;
    _Atomic int64_t holder_deadline_ns;
    _Atomic int64_t holder_cpu_ms; /* 0 for no limit */
    _Atomic pid_t holder_id;
    _Atomic clockid_t holder_cpu_clock;
    atomic_uint hook_runs;

    /* Guarded by the lock. */
    lua_State *main;
    struct limits limits;
    int64_t load_cpu_ms;         /* stands in for limits.cpu_ms while the script loads; then 0 */
    _Atomic size_t memory_bytes; /* others may read it */
    size_t memory_alarm_bytes;   /* past this the hook collects and judges */
    size_t memory_max_bytes;
    bool memory_alarmed;
    bool memory_refused;
    struct heap heap; /* unused if adopted */
    int idle_count;
    lua_State *idle_threads[STATE_IDLE_THREADS];
    struct latch_wait *latch_waits;
    char *folder;
    struct buffer warning;

    /* Any thread. */
    _Atomic uint64_t over_cpu_turn;
    atomic_uint cancellations;
    atomic_bool spent; /* stuck, or full of what its variables hold: the pool lends it no more */
    atomic_int references;

    /* Set before the state is shared. */
    void *server;
    struct pool *pool; /* NULL if adopted */
    struct sources *sources;
    lua_Alloc own_allocator; /* an adopted state's */
    void *own_allocator_data;

    /* Guarded by the watchdog's mutex. */
    struct state *next;
    struct observation seen;
};

/* state.c */

/* With one reference, and no libraries yet. NULL if memory or threads ran out. */
struct state *state_new(const struct limits *limits, struct pool *pool, struct sources *sources);
void l_state_open_libraries(lua_State *L);

/* Runs the finalizers and frees the state. Nobody else may be using it. */
void state_close(struct state *state);

/* call.c */

/* Takes the lock, for good, of a state that no other thread is using. It needs no Lua thread. */
void call_seize(struct call *call);

/* Tells the watchdog of a change to the call's deadline or limits, if it is the one that holds the lock. */
void call_publish(struct call *call);

static inline void call_set_running(struct call *call, lua_State *L) {
    call->running = L;
    atomic_store_explicit(&this_runner.running, L, memory_order_relaxed);
}

/* Lua refuses all requests to the collector while it runs a finalizer. */
static inline bool in_finalizer(lua_State *L) {
    return lua_gc(L, LUA_GCISRUNNING) < 0;
}

/* wait.c */

extern const struct waiter CALL_WAITER;

/* stop.c */

/* Whether the call is stopped, and has no grace left to clean up in. */
bool stop_is_due(struct call *call);

/* The same, short of noticing a deadline, which takes a look at the clock. */
bool stop_is_known(struct call *call);

void stop_end_grace(struct call *call);

/* Whatever catches errors takes a mark first. Afterwards it asks whether it has caught a stop, given the
 * status it got, and if so raises it again with l_stop_raise. */
uint64_t stop_mark(void);
bool stop_was_caught(uint64_t mark, int status);
int l_stop_raise(lua_State *L);

/* Makes `L` look at its limits before its next instruction. Safe in a signal handler on its own thread. */
void stop_arm(lua_State *L);

/* memory.c */

/* A lua_Alloc, whose `data` is the state. */
void *memory_allocate(void *data, void *block, size_t old_size, size_t new_size);

/* The same with the commonest cases made short, for a state that is not adopted. */
void *memory_allocate_in_heap(void *data, void *block, size_t old_size, size_t new_size);

void memory_set_limit(struct state *state, int64_t bytes);

/* Collects, and tells whether the state is still over its limit. */
bool memory_is_exhausted(struct state *state, lua_State *L);

/* Once a call that ran out of memory has let go of its values. */
void memory_recover(struct state *state, lua_State *L);

/* watchdog.c */

bool watchdog_add(struct state *state);
void watchdog_remove(struct state *state);
void watchdog_visit(void (*visit)(struct state *state, void *context), void *context);

/* For a thread that was given up on, and has come back. */
void watchdog_forgive(void);

/* guard.c: replaces the standard functions that could swallow a stop or end the process. */
void l_guard_install(lua_State *L);

/* modules.c */

void l_modules_install(lua_State *L);
void l_modules_install_adopted(lua_State *L);

/* latch.c: calls the function below `arguments` values on the stack inside the latch for the value at `key`.
 * Each address `family` has keys of its own. */
void l_latch_call(lua_State *L, const void *family, int key, const char *name, int arguments);

/* pool.c */

void pool_count_retirement(struct pool *pool);
