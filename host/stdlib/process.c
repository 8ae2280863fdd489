/* process.c: the module mcphost.process. */
#include <errno.h>
#include <lauxlib.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/check.h"
#include "api/error.h"
#include "runtime/call.h"
#include "services/command.h"
#include "stdlib/arguments.h"
#include "stdlib/backend.h"
#include "json/convert.h"

#define WHO "process.run"

enum { DEFAULT_MAX_BYTES = 16 << 20, SIGNALLED_CODE = 128 };
enum { ARGUMENTS = 1, OPTIONS, ON_LINE, RUN }; /* the stack of l_supervise */

static const char *const stream_names[] = {"stdin", "stdout", "stderr"};

struct run {
    struct scratch *scratch;
    struct child_options options;
    double timeout_ms;
    bool has_nul; /* a string that the kernel would cut short */
    bool started;
    bool stopped; /* by on_line */
    struct command command;
    size_t delivered[COMMAND_STREAMS]; /* bytes that on_line has had */
    size_t searched[COMMAND_STREAMS];  /* bytes known to hold no further line end */
};

static void *l_allocated(lua_State *L, const void *memory) {
    if (!memory)
        luaL_error(L, WHO ": not enough memory");
    return (void *)memory;
}

/* Pops a string or number, and gives a copy that other calls cannot change. */
static char *l_pop_text(lua_State *L, struct run *run) {
    struct slice text = l_check_slice(L, -1);
    run->has_nul |= strlen(text.data) != text.length;
    char *copy = l_allocated(L, arena_copy(&run->scratch->arena, text).data);
    lua_pop(L, 1);
    return copy;
}

static void l_read_arguments(lua_State *L, struct run *run) {
    if (lua_type(L, ARGUMENTS) == LUA_TSTRING)
        l_check_fail(L, WHO ": there is no shell, so give a list such as { \"git\", \"log\" }");
    size_t count = l_check_list(L, ARGUMENTS, WHO ": the command");
    if (!count)
        l_check_fail(L, WHO ": the command is empty");
    char **arguments = l_allocated(L, arena_calloc(&run->scratch->arena, count + 1, sizeof *arguments));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, ARGUMENTS, (lua_Integer)i + 1);
        if (!lua_isstring(L, -1))
            l_check_fail(L, WHO ": item %d of the command must be a string, not a %s", (int)i + 1,
                         luaL_typename(L, -1));
        arguments[i] = l_pop_text(L, run);
    }
    run->options.arguments = arguments;
}

static bool is_inherited(struct slice name) {
    return slice_equal(name, SLICE("PATH")) || slice_equal(name, SLICE("HOME")) ||
           slice_equal(name, SLICE("LANG")) || slice_equal(name, SLICE("LANGUAGE")) ||
           slice_starts_with(name, SLICE("LC_"));
}

/* Pushes the child's variables as a table. */
static void l_push_environment(lua_State *L) {
    lua_newtable(L);
    int variables = lua_gettop(L);
    for (char **entry = environ; *entry; entry++) {
        struct slice value = slice_of(*entry);
        struct slice name = slice_cut(&value, '=');
        if (is_inherited(name)) {
            l_push_slice(L, name);
            l_push_slice(L, value);
            lua_rawset(L, variables);
        }
    }
    if (lua_getfield(L, OPTIONS, "env") == LUA_TTABLE) {
        for (lua_pushnil(L); lua_next(L, -2);) {
            struct slice name = check_to_slice(L, -2);
            if (!name.length || strchr(name.data, '=') || !lua_isstring(L, -1))
                l_check_fail(L, WHO ": \"env\" must map names without = to strings");
            lua_setfield(L, variables, name.data);
        }
    }
    lua_settop(L, variables);
}

static void l_read_environment(lua_State *L, struct run *run) {
    l_push_environment(L);
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        count++;
    char **entry = l_allocated(L, arena_calloc(&run->scratch->arena, count + 1, sizeof *entry));
    run->options.environment = entry;
    for (lua_pushnil(L); lua_next(L, -2);) {
        lua_pushfstring(L, "%s=", lua_tostring(L, -2));
        lua_insert(L, -2);
        lua_concat(L, 2);
        *entry++ = l_pop_text(L, run);
    }
    lua_pop(L, 1);
}

static void l_read_options(lua_State *L, struct run *run) {
    struct slice folder = l_check_field(L, OPTIONS, "cwd");
    bool is_absolute = slice_starts_with(folder, SLICE("/"));
    lua_pushstring(L, is_absolute ? "" : state_folder(l_state_of(L)));
    lua_pushstring(L, is_absolute || !folder.data ? "" : "/");
    l_push_slice(L, folder.data ? folder : SLICE(""));
    lua_concat(L, 3);
    run->options.folder = l_pop_text(L, run);
    struct slice input = l_check_field(L, OPTIONS, "stdin");
    if (input.data)
        run->command.input =
            (struct slice){l_allocated(L, arena_copy(&run->scratch->arena, input).data), input.length};
    run->command.max_bytes = (size_t)l_arguments_amount(L, OPTIONS, WHO, "max_bytes", DEFAULT_MAX_BYTES);
    run->timeout_ms = l_arguments_amount(L, OPTIONS, WHO, "timeout_ms", HUGE_VAL);
}

/* posix_spawnp would search this process's PATH, not the child's. Relative entries are skipped, so that the
 * folder which a command works on cannot supply the program. */
static const char *find_program(struct run *run) {
    const char *name = run->options.arguments[0];
    if (strchr(name, '/'))
        return name;
    struct slice folders = SLICE("/usr/local/bin:/usr/bin:/bin");
    for (char *const *entry = run->options.environment; *entry; entry++)
        if (slice_starts_with(slice_of(*entry), SLICE("PATH=")))
            folders = slice_of(*entry + strlen("PATH="));
    struct buffer *path = &run->scratch->buffer;
    while (folders.data) {
        struct slice folder = slice_cut(&folders, ':');
        buffer_clear(path);
        buffer_printf(path, "%.*s/%s", SLICE_ARGS(folder), name);
        struct stat file;
        if (slice_starts_with(folder, SLICE("/")) && stat(buffer_string(path), &file) == 0 &&
            S_ISREG(file.st_mode) && access(path->data, X_OK) == 0)
            return path->data;
    }
    return NULL;
}

static int start(struct run *run) {
    run->options.path = find_program(run);
    run->started = run->options.path;
    run->command.until = instant_after_ms(run->timeout_ms);
    return run->started ? command_start(&run->command, run->options) : ENOENT;
}

static int l_fail(lua_State *L, struct run *run, const char *code, const char *reason) {
    lua_pushfstring(L, "%s: %s", run->options.arguments[0], reason);
    return l_error_return(L, code, check_to_slice(L, -1));
}

static bool l_program_exists(lua_State *L, const struct run *run) {
    const char *path = run->options.path;
    return access(path[0] == '/' ? path : lua_pushfstring(L, "%s/%s", run->options.folder, path), F_OK) == 0;
}

static int l_fail_to_start(lua_State *L, struct run *run, int error) {
    struct stat folder;
    if (stat(run->options.folder, &folder) != 0 || !S_ISDIR(folder.st_mode))
        return l_fail(L, run, "invalid_cwd",
                      lua_pushfstring(L, "there is no folder %s", run->options.folder));
    if (error == ENOENT && run->options.path && l_program_exists(L, run))
        return l_fail(L, run, "no_program",
                      "its interpreter is missing; check its #! line, which must not end in CRLF");
    if (error == ENOENT)
        return l_fail(L, run, "no_program", "no such program; install it, or add its folder to PATH");
    return l_fail(L, run, error == EACCES ? "denied" : "cannot_start", strerrordesc_np(error));
}

static int l_fail_too_large(lua_State *L, struct run *run) {
    return l_fail(
        L, run, "too_large",
        lua_pushfstring(L, "its output is over max_bytes (%I)", (lua_Integer)run->command.max_bytes));
}

/* Hands on_line each new line, and at the end also one that lacks its line end. */
static void l_deliver_lines(lua_State *L, struct run *run, bool is_end) {
    for (int stream = STDOUT_FILENO; stream < COMMAND_STREAMS && !lua_isnil(L, ON_LINE); stream++) {
        struct slice output = slice_head(buffer_slice(&run->command.output[stream]), run->command.max_bytes);
        while (!run->stopped && run->delivered[stream] < output.length) {
            struct slice rest = slice_from(output, run->searched[stream]);
            slice_cut(&rest, '\n');
            size_t end = run->searched[stream] = output.length - rest.length;
            if (!rest.data && !is_end)
                break;
            struct slice line = slice_from(slice_head(output, end), run->delivered[stream]);
            run->delivered[stream] = end;
            line.length -= slice_ends_with(line, SLICE("\r\n")) + slice_ends_with(line, SLICE("\n"));
            lua_pushvalue(L, ON_LINE);
            l_push_slice(L, line);
            lua_pushstring(L, stream_names[stream]);
            lua_call(L, 2, 1);
            run->stopped = lua_isboolean(L, -1) && !lua_toboolean(L, -1);
            lua_pop(L, 1);
        }
    }
}

/* After on_line has stopped the command, the output ends with the last line that it saw. */
static int l_push_result(lua_State *L, struct run *run, int status) {
    int signal = WIFSIGNALED(status) && !run->stopped ? WTERMSIG(status) : 0;
    int code = run->stopped ? 0 : WEXITSTATUS(status);
    lua_createtable(L, 0, 6);
    lua_pushinteger(L, signal ? SIGNALLED_CODE + signal : code);
    lua_setfield(L, -2, "code");
    lua_pushboolean(L, !signal && !code);
    lua_setfield(L, -2, "ok");
    lua_pushboolean(L, run->stopped);
    lua_setfield(L, -2, "stopped");
    if (signal) {
        lua_pushinteger(L, signal);
        lua_setfield(L, -2, "signal");
    }
    for (int stream = STDOUT_FILENO; stream < COMMAND_STREAMS; stream++) {
        struct slice output = buffer_slice(&run->command.output[stream]);
        l_push_slice(L, run->stopped ? slice_head(output, run->delivered[stream]) : output);
        lua_setfield(L, -2, stream_names[stream]);
    }
    return 1;
}

/* Lets the back end, which is on top of the stack, answer in the program's place. */
static int l_ask_backend(lua_State *L, struct run *run) {
    lua_newtable(L);
    lua_newtable(L);
    for (lua_Integer i = 0; run->options.arguments[i]; i++) {
        lua_pushstring(L, run->options.arguments[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "command");
    lua_pushstring(L, run->options.folder);
    lua_setfield(L, -2, "cwd");
    l_push_environment(L);
    lua_setfield(L, -2, "env");
    l_push_slice(L, run->command.input);
    lua_setfield(L, -2, "stdin");
    if (!l_backend_call(L, WHO))
        return 2;
    struct buffer *output = run->command.output;
    for (int stream = STDOUT_FILENO; stream < COMMAND_STREAMS; stream++) {
        buffer_add(&output[stream], l_check_field(L, -1, stream_names[stream]));
        l_allocated(L, output[stream].failed ? NULL : output);
    }
    bool fits = output[STDOUT_FILENO].length + output[STDERR_FILENO].length <= run->command.max_bytes;
    l_deliver_lines(L, run, fits);
    if (!fits && !run->stopped)
        return l_fail_too_large(L, run);
    return l_push_result(L, run, W_EXITCODE((uint8_t)(int)l_check_number_field(L, -1, "code", 0), 0));
}

/* Runs until the command ends, or just one step if on_line wants to hear. Hold no lock. */
static enum command_status advance(struct run *run, struct call *call, bool by_step) {
    enum command_status status = COMMAND_RUNNING;
    do
        status = command_step(&run->command, &call->waiter);
    while (status == COMMAND_RUNNING && !by_step);
    if (status != COMMAND_RUNNING)
        child_kill(&run->command.child);
    return status;
}

static int l_supervise(lua_State *L) {
    struct run *run = lua_touserdata(L, RUN);
    if (lua_gettop(L) > RUN)
        return l_ask_backend(L, run);
    bool by_step = !lua_isnil(L, ON_LINE);
    enum command_status status = COMMAND_RUNNING;
    while (status == COMMAND_RUNNING && !run->stopped) {
        struct call *call = l_call_leave_state(L);
        int error = run->started ? 0 : start(run);
        if (!error)
            status = advance(run, call, by_step);
        l_call_enter_state(L, call);
        if (error)
            return l_fail_to_start(L, run, error);
        l_allocated(L, status == COMMAND_OUT_OF_MEMORY ? NULL : run);
        l_deliver_lines(L, run, status == COMMAND_EXITED);
    }
    if (run->stopped || status == COMMAND_EXITED)
        return l_push_result(L, run, run->command.child.status);
    if (status == COMMAND_TOO_LARGE)
        return l_fail_too_large(L, run);
    return l_fail(L, run, "timeout",
                  lua_pushfstring(L, "killed after %I ms (timeout_ms)", (lua_Integer)run->timeout_ms));
}

static int l_run(lua_State *L) {
    static const struct option_rule rules[] = {
        {"cwd", "string"},        {"env", "table"},        {"stdin", "string"}, {"timeout_ms", "number"},
        {"max_bytes", "integer"}, {"on_line", "function"}, {NULL, NULL},
    };
    l_check_options(L, OPTIONS, WHO, rules);
    lua_settop(L, OPTIONS);
    if (lua_isnil(L, OPTIONS)) {
        lua_newtable(L);
        lua_replace(L, OPTIONS);
    }
    struct run run = {.scratch = l_scratch_push(L), .command.fds = {-1, -1, -1}};
    l_read_arguments(L, &run);
    l_read_environment(L, &run);
    l_read_options(L, &run);
    if (run.has_nul)
        return l_fail(L, &run, "invalid_argument", "an argument, a variable or cwd holds a NUL byte");

    /* Protected, so that the child is gone before an error travels on, even out of a coroutine. */
    int base = lua_gettop(L);
    lua_pushcfunction(L, l_supervise);
    lua_pushvalue(L, ARGUMENTS);
    lua_pushvalue(L, OPTIONS);
    lua_getfield(L, OPTIONS, "on_line");
    lua_pushlightuserdata(L, &run);
    int outcome = lua_pcall(L, RUN + l_backend_push(L), LUA_MULTRET, 0);
    command_end(&run.command);
    return outcome == LUA_OK ? lua_gettop(L) - base : lua_error(L);
}

int luaopen_mcphost_process(lua_State *L) {
    static const luaL_Reg functions[] = {{"run", l_run}, {"set_backend", l_backend_set}, {NULL, NULL}};
    luaL_newlibtable(L, functions);
    lua_newtable(L);
    luaL_setfuncs(L, functions, 1);
    return 1;
}
