/* call.c: a call's life, and its holds on a state's lock. */
#include "runtime/internal.h"

enum { TRACKED_HOLDS = 64 };

void call_begin(struct call *call, struct state *state) {
    struct runner *runner = &this_runner;
    if (!runner->id)
        runner_prepare();
    struct call *outer = runner->call;
    *call = (struct call){
        .hangup_socket = -1,
        .traceparent = outer ? outer->traceparent : SLICE_NONE,
        .waiter = CALL_WAITER,
        .state = state,
        .outer = outer,
        .deadline = outer ? outer->deadline : INSTANT_NEVER,
        .runner = runner,
        .cancellations = state ? state->cancellations : 0,
    };
    runner->call = call;
}

bool call_has_lock(const struct call *call) {
    return this_runner.held && this_runner.held == call->state;
}

struct call *call_current(void) {
    return this_runner.call;
}

static void run_cleanups(struct call *call) {
    if (!call->cleanups)
        return;
    int paused = call_pause(call);
    while (call->cleanups) {
        struct cleanup *cleanup = call->cleanups;
        call->cleanups = cleanup->next;
        cleanup->run(cleanup);
    }
    call_resume(call, paused);
}

void call_end(struct call *call) {
    while (call->holds)
        call_release(call);
    run_cleanups(call);
    this_runner.call = call->outer;
}

void call_restart(struct call *call) {
    stop_end_grace(call);
    enum call_stop asking = CALL_ASKING;
    atomic_compare_exchange_strong(&call->stop, &asking, CALL_RUNNING);
    run_cleanups(call);
}

void call_defer(struct call *call, struct cleanup *cleanup) {
    cleanup->next = call->cleanups;
    call->cleanups = cleanup;
}

void call_forget(struct call *call, struct cleanup *cleanup) {
    struct cleanup **link = &call->cleanups;
    while (*link && *link != cleanup)
        link = &(*link)->next;
    if (*link)
        *link = cleanup->next;
}

static void become_holder(struct call *call) {
    struct state *state = call->state;
    struct runner *runner = call->runner;
    int64_t cpu_ms = state->load_cpu_ms ? state->load_cpu_ms : state->limits.cpu_ms;
    atomic_store_explicit(&state->holder_cpu_ms, call->is_root ? 0 : cpu_ms, memory_order_relaxed);
    atomic_store_explicit(&state->holder_deadline_ns, call->deadline.ns, memory_order_relaxed);
    atomic_store_explicit(&state->holder_id, runner->id, memory_order_relaxed);
    atomic_store_explicit(&state->holder_cpu_clock, runner->cpu_clock, memory_order_relaxed);
    atomic_store_explicit(&state->holder, call, memory_order_release);
    runner->held = state;
    call_set_running(call, call->running);
}

void call_publish(struct call *call) {
    if (call->holds && this_runner.held == call->state && call->state->holder == call)
        become_holder(call);
}

void call_set_deadline(struct call *call, struct instant deadline) {
    if (call->outer)
        deadline = instant_earlier(deadline, call->outer->deadline);
    *(call->raised_at ? &call->own_deadline : &call->deadline) = deadline;
    call_publish(call);
}

static void give_lock_up(void) {
    struct runner *runner = &this_runner;
    struct state *state = runner->held;
    atomic_store_explicit(&runner->running, NULL, memory_order_relaxed);
    runner->held = NULL;
    if (!lock_release(&state->lock))
        watchdog_forgive();
}

static struct call *innermost_holding(struct call *call) {
    while (call && !call->holds)
        call = call->outer;
    return call;
}

int call_pause(struct call *call) {
    (void)call;
    struct state *held = this_runner.held;
    if (!held || in_finalizer(held->main))
        return 0;
    give_lock_up();
    return 1;
}

bool call_resume(struct call *call, int paused) {
    struct call *holder = paused ? innermost_holding(call) : NULL;
    if (!holder)
        return call->stop != CALL_RETIRED;
    struct lock *lock = &holder->state->lock;
    if (!lock_try(lock) && !lock_wait(lock, NULL, NULL, INSTANT_NEVER)) {
        call_stop(holder, CALL_RETIRED);
        call_stop(call, CALL_RETIRED);
        return false;
    }
    become_holder(holder);
    return true;
}

void call_seize(struct call *call) {
    call->state->lock.word = (call->state->lock.word / LOCK_TURN + 1) * LOCK_TURN + LOCK_TAKEN;
    call->holds = call->locking_holds = 1;
    become_holder(call);
}

static int l_make_thread(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, thread);
    return 1;
}

static lua_State *take_thread(struct state *state) {
    if (state->idle_count)
        return state->idle_threads[--state->idle_count];
    lua_State *L = state->main;
    if (!lua_checkstack(L, 1))
        return NULL;
    lua_pushcfunction(L, l_make_thread);
    lua_State *thread = lua_pcall(L, 0, 1, 0) == LUA_OK ? lua_tothread(L, -1) : NULL;
    lua_pop(L, 1);
    return thread;
}

/* The thread of a stopped call may still have the hook armed, or a huge stack, so it is not used again. */
static void return_thread(struct call *call) {
    struct state *state = call->state;
    lua_State *thread = call->thread;
    enum call_stop stop = atomic_load_explicit(&call->stop, memory_order_relaxed);
    lua_settop(thread, 0);
    if (stop == CALL_RUNNING && state->idle_count < STATE_IDLE_THREADS) {
        state->idle_threads[state->idle_count++] = thread;
        return;
    }
    if (stop == CALL_OVER_MEMORY)
        memory_recover(state, thread);
    lua_pushnil(thread);
    lua_rawsetp(thread, LUA_REGISTRYINDEX, thread);
}

static void restore_displaced(struct call *call) {
    if (call->displaced) {
        call->displaced = false;
        call_resume(call->outer, 1);
    }
}

static bool take_lock(struct call *call) {
    if (this_runner.held) {
        give_lock_up();
        call->displaced = true;
    }
    struct lock *lock = &call->state->lock;
    if (lock_try(lock) || lock_wait(lock, stop_is_due, call, call->deadline))
        return true;
    if (lock_is_retired(lock))
        call_stop(call, CALL_RETIRED);
    restore_displaced(call);
    return false;
}

/* A nested call goes on in the outer one's coroutine, where Lua counts the depth of the C stack. */
static void share_lock(struct call *call) {
    struct call *outer = call->state->holder;
    call->running = outer->running;
    if (outer->is_root)
        call->state->lock.word += LOCK_TURN; /* the time that the program has used is not this call's */
}

static void unshare_lock(struct call *call) {
    become_holder(innermost_holding(call->outer));
    /* Either the watchdog sees the new holder, or this thread sees the retirement and outlasts its use of the
     * old one. The flag is read with a write so that it is ordered after the store. */
    call->state->lock.word |= 0;
    lock_await_announcement(&call->state->lock);
}

lua_State *call_hold(struct call *call) {
    if (!call->state || stop_is_known(call))
        return NULL;
    if (this_runner.held != call->state) {
        if (call->holds >= TRACKED_HOLDS)
            call_stop(call, CALL_OVER_MEMORY);
        if (call->holds >= TRACKED_HOLDS || !take_lock(call))
            return NULL;
        call->locking_holds |= (uint64_t)1 << call->holds;
    } else if (call->holds) {
        call->holds++;
        return call->thread;
    } else {
        share_lock(call);
    }
    call->holds++;
    become_holder(call);
    if (!call->thread && !(call->thread = take_thread(call->state))) {
        call_stop(call, CALL_OVER_MEMORY);
        call_release(call);
    }
    return call->thread;
}

void call_release(struct call *call) {
    unsigned depth = --call->holds;
    uint64_t locking = depth < TRACKED_HOLDS ? call->locking_holds & (uint64_t)1 << depth : 0;
    call->locking_holds -= locking;
    bool held = this_runner.held == call->state; /* not so after a retirement */
    if (!depth) {
        if (held && call->thread)
            return_thread(call);
        call->thread = call->running = NULL;
    }
    if (held && locking)
        give_lock_up();
    else if (held && !depth)
        unshare_lock(call);
    if (locking)
        restore_displaced(call);
}
