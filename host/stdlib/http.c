/* http.c: the module mcphost.http. */
#include <lauxlib.h>

#include "api/check.h"
#include "api/error.h"
#include "runtime/call.h"
#include "stdlib/backend.h"
#include "stdlib/http_request.h"
#include "uri/url.h"

/* After the first, which holds the back end. */
#define RESPONSE_METATABLE lua_upvalueindex(2)
#define HEADERS_METATABLE lua_upvalueindex(3)

static int l_header_in_any_case(lua_State *L) {
    l_push_lower(L, check_to_slice(L, 2));
    lua_rawget(L, 1);
    return 1;
}

/* Repeated headers are joined with commas, except for cookies, which may hold commas themselves. */
static void l_push_headers(lua_State *L, struct slice head) {
    lua_createtable(L, 0, 8);
    for (struct fetch_header header; fetch_next_header(&head, &header);) {
        l_push_slice(L, header.name);
        lua_pushvalue(L, -1);
        if (lua_rawget(L, -3) == LUA_TNIL) {
            lua_pop(L, 1);
            l_push_slice(L, header.value);
        } else {
            lua_pushstring(L, slice_equal(header.name, SLICE("set-cookie")) ? "\n" : ", ");
            l_push_slice(L, header.value);
            lua_concat(L, 3);
        }
        lua_rawset(L, -3);
    }
    lua_pushvalue(L, HEADERS_METATABLE);
    lua_setmetatable(L, -2);
}

/* Names only the origin, since the rest of a URL may hold a credential. */
static int l_push_failure(lua_State *L, const struct fetch *fetch, struct buffer *message) {
    struct url url = url_split(slice_of(fetch->request.url));
    buffer_clear(message);
    if (url.host.length && strcmp(fetch->response.failure, "invalid_url") != 0)
        buffer_printf(message, "%s %.*s://%.*s%s%.*s: ", fetch->request.method, SLICE_ARGS(url.scheme),
                      SLICE_ARGS(url.host), url.port.data ? ":" : "", SLICE_ARGS(url.port));
    buffer_add(message, fetch->response.reason);
    return l_error_return(L, fetch->response.failure, slice_of(buffer_string(message)));
}

static int l_push_outcome(lua_State *L, const struct fetch *fetch, struct scratch *scratch) {
    const struct fetch_response *response = &fetch->response;
    if (response->failure)
        return l_push_failure(L, fetch, &scratch->buffer);
    lua_createtable(L, 0, 5);
    lua_pushinteger(L, response->status);
    lua_setfield(L, -2, "status");
    lua_pushboolean(L, response->status / 100 == 2);
    lua_setfield(L, -2, "ok");
    l_set_slice(L, "url", slice_of(response->url));
    l_set_slice(L, "body", response->body);
    l_push_headers(L, response->head);
    lua_setfield(L, -2, "headers");
    lua_pushvalue(L, RESPONSE_METATABLE);
    lua_setmetatable(L, -2);
    return 1;
}

static void l_push_request(lua_State *L, const struct fetch_request *request) {
    lua_newtable(L);
    l_set_slice(L, "method", slice_of(request->method));
    l_set_slice(L, "url", slice_of(request->url));
    l_set_slice(L, "body", request->body);
    lua_newtable(L);
    l_set_slice(L, "content-type", request->content_type);
    l_set_slice(L, "traceparent", request->traceparent);
    for (size_t i = 0; i < request->header_count; i++) {
        l_push_lower(L, request->headers[i].name);
        l_push_slice(L, request->headers[i].value);
        lua_rawset(L, -3);
    }
    lua_pushvalue(L, HEADERS_METATABLE);
    lua_setmetatable(L, -2);
    lua_setfield(L, -2, "headers");
}

/* Makes the `head` of a response from the headers of the table on top of the stack. */
static struct slice l_read_head(lua_State *L, struct scratch *scratch) {
    buffer_clear(&scratch->buffer);
    if (lua_getfield(L, -1, "headers") == LUA_TTABLE) {
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 3)) {
            l_push_lower(L, check_to_slice(L, -2));
            const char *value = luaL_tolstring(L, -2, NULL);
            buffer_printf(&scratch->buffer, "%s:%s\n", lua_tostring(L, -2), value);
        }
    }
    lua_pop(L, 1);
    return arena_copy(&scratch->arena, buffer_slice(&scratch->buffer));
}

/* Lets the back end, which is on top of the stack, answer in the network's place. */
static void l_ask_backend(lua_State *L, struct fetch *fetch, struct scratch *scratch) {
    struct fetch_response *response = &fetch->response;
    int backend = lua_gettop(L);
    lua_pushvalue(L, backend);
    l_push_request(L, &fetch->request);
    if (l_backend_call(L, "http")) {
        struct slice body = l_check_field(L, -1, "body");
        response->body = arena_copy(&scratch->arena, body.data ? body : SLICE(""));
        response->status = (int)l_check_number_field(L, -1, "status", 200);
        response->url = fetch->request.url;
        response->head = l_read_head(L, scratch);
        if (body.length > fetch->request.max_bytes)
            *response = fetch_too_large(fetch->request.max_bytes, &scratch->arena);
    } else {
        response->failure = arena_copy(&scratch->arena, l_check_field(L, -1, "code")).data;
        response->reason = arena_copy(&scratch->arena, l_check_field(L, -1, "message"));
    }
    if (scratch->arena.failed || scratch->buffer.failed)
        l_check_fail(L, "http: not enough memory");
    lua_settop(L, backend);
}

static void l_send(lua_State *L, struct fetch *fetches, size_t count, struct scratch *scratch) {
    if (l_backend_push(L)) {
        for (size_t i = 0; i < count; i++)
            if (!fetches[i].response.failure)
                l_ask_backend(L, &fetches[i], scratch);
        lua_pop(L, 1);
        return;
    }
    fetch_function *run = fetch_load(&scratch->buffer);
    struct call *call = l_call_leave_state(L);
    run(fetches, count, &scratch->arena, &call->waiter);
    l_call_enter_state(L, call);
}

static int l_send_one(lua_State *L, const struct http_arguments *arguments) {
    lua_settop(L, arguments->options);
    struct scratch *scratch = l_scratch_push(L);
    struct fetch fetch;
    l_http_request_read(L, arguments, scratch, &fetch);
    l_send(L, &fetch, 1, scratch);
    return l_push_outcome(L, &fetch, scratch);
}

static int l_request(lua_State *L) {
    return l_send_one(L, &(struct http_arguments){.who = "http.request", .options = 1});
}

static int l_get(lua_State *L) {
    return l_send_one(L, &(struct http_arguments){"http.get", "GET", l_check_slice(L, 1), 2});
}

static int l_post(lua_State *L) {
    return l_send_one(L, &(struct http_arguments){"http.post", "POST", l_check_slice(L, 1), 2});
}

/* http.all(requests): a list with false for each failure, and a table of their errors by index. */
static int l_all(lua_State *L) {
    lua_settop(L, 1);
    size_t count = l_check_list(L, 1, "http.all: the requests");
    struct scratch *scratch = l_scratch_push(L);
    struct fetch *fetches = arena_calloc(&scratch->arena, count + 1, sizeof *fetches);
    if (!fetches)
        return l_check_fail(L, "http.all: not enough memory");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        lua_pushnil(L);
        struct slice url = check_to_slice(L, 3);
        struct http_arguments arguments = {"http.all", url.data ? "GET" : NULL, url, url.data ? 4 : 3};
        l_http_request_read(L, &arguments, scratch, &fetches[i]);
        lua_settop(L, 2);
    }
    l_send(L, fetches, count, scratch);
    lua_newtable(L);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        if (l_push_outcome(L, &fetches[i], scratch) == 2) {
            lua_rawseti(L, 4, (lua_Integer)i + 1);
            lua_pop(L, 1);
            lua_pushboolean(L, false);
        }
        lua_rawseti(L, 3, (lua_Integer)i + 1);
    }
    return 2;
}

static int l_response_json(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_getfield(L, 1, "body");
    struct slice body = l_check_slice(L, -1);
    struct scratch *scratch = l_scratch_push(L);
    struct json value;
    struct json_error error;
    if (json_read(body, &scratch->arena, &value, &error)) {
        l_json_push(L, &value, 0);
        return 1;
    }
    buffer_printf(&scratch->buffer, "the response (status %.0f) is not JSON: %s at byte %zu",
                  l_check_number_field(L, 1, "status", 0), error.reason, error.offset + 1);
    return l_error_return(L, "invalid_json", slice_of(buffer_string(&scratch->buffer)));
}

int luaopen_mcphost_http(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"request", l_request},         {"get", l_get}, {"post", l_post}, {"all", l_all},
        {"set_backend", l_backend_set}, {NULL, NULL},
    };
    static const luaL_Reg methods[] = {{"json", l_response_json}, {NULL, NULL}};
    static const luaL_Reg header_events[] = {{"__index", l_header_in_any_case}, {NULL, NULL}};
    struct scratch *scratch = l_scratch_push(L);
    if (!fetch_load(&scratch->buffer))
        return l_check_fail(L, "mcphost.http: %s", buffer_string(&scratch->buffer));
    luaL_newlibtable(L, functions);
    lua_newtable(L);
    lua_newtable(L);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, header_events);
    luaL_setfuncs(L, functions, 3);
    return 1;
}
