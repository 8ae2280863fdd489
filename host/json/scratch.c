/* scratch.c: memory that is freed when a C function returns or raises. */
#include <lauxlib.h>

#include "json/convert.h"

/* Registry keys. Those that were closed are kept for the next uses, which then allocate nothing; each holds
 * the next as its user value. Lua's collector also falls behind when garbage has finalizers. */
static const char metatable_key, spare_key;

static int release(lua_State *L) {
    struct scratch *scratch = lua_touserdata(L, 1);
    arena_free(&scratch->arena);
    buffer_free(&scratch->buffer);
    return 0;
}

static int release_and_keep(lua_State *L) {
    release(L);
    lua_settop(L, 1);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &spare_key);
    lua_setiuservalue(L, 1, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &spare_key); /* cannot raise: the key is there */
    return 0;
}

static void l_push_metatable(lua_State *L) {
    /* A coroutine that dies of an error closes nothing, hence __gc. */
    static const luaL_Reg methods[] = {{"__close", release_and_keep}, {"__gc", release}, {NULL, NULL}};
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key) == LUA_TTABLE)
        return;
    lua_pop(L, 1);
    luaL_newlibtable(L, methods);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_key);
}

struct scratch *l_scratch_push(lua_State *L) {
    /* Lua 5.4.4's lua_settop keeps a pointer into the stack while it calls __close, so that call must find
     * its room without moving the stack: room for the caller's values, and as much again for the call. */
    luaL_checkstack(L, 3 * LUA_MINSTACK, NULL);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &spare_key) == LUA_TUSERDATA) {
        lua_getiuservalue(L, -1, 1);
    } else {
        lua_pop(L, 1);
        memset(lua_newuserdatauv(L, sizeof(struct scratch), 1), 0, sizeof(struct scratch));
        l_push_metatable(L);
        lua_setmetatable(L, -2);
        lua_pushboolean(L, false);
    }
    lua_rawsetp(L, LUA_REGISTRYINDEX, &spare_key);
    lua_toclose(L, -1);
    return lua_touserdata(L, -1);
}
