/* pool.c: shares a few connections to Redis between all threads.
 *
 * While Redis is silent one caller at a time tries it, and the rest fail soon, so that calls which need Redis
 * cannot tie up every thread of the server. */
#include "services/redis/pool.h"

#include <pthread.h>

#include "base/thread.h"

enum { POOL_SIZE = 32, LOOK_MS = 20, SILENT_PATIENCE_MS = 100 };

static const char FORMAT_SCRIPT[] = "local format = redis.call('GET', KEYS[1])\n"
                                    "if not format then redis.call('SET', KEYS[1], ARGV[1]) end\n"
                                    "return format or ARGV[1]";

static const struct store_place *place;
static struct slice format_key;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static struct connection idle[POOL_SIZE];
static int idle_count;
static int lent_count;
static bool is_silent;

void redis_pool_start(const struct store_place *where, struct slice key) {
    place = where;
    format_key = key;
}

static void close_idle(void) {
    while (idle_count)
        connection_close(&idle[--idle_count]);
}

void redis_pool_close(void) {
    pthread_mutex_lock(&lock);
    close_idle();
    pthread_mutex_unlock(&lock);
}

static bool has_room(void) {
    return lent_count < (is_silent ? 1 : POOL_SIZE);
}

/* Lends an idle connection, or a closed one for the caller to open. */
static bool borrow(struct connection *connection, struct store_access access) {
    struct instant patience = instant_after_ms(SILENT_PATIENCE_MS);
    for (struct instant until = INSTANT_PAST;;) {
        pthread_mutex_lock(&lock);
        if (!has_room() && until.ns)
            thread_wait(&returned, &lock, until);
        bool lent = has_room();
        bool hopeless = is_silent && instant_passed(patience);
        lent_count += lent;
        *connection = lent && idle_count ? idle[--idle_count] : (struct connection){0};
        pthread_mutex_unlock(&lock);
        if (lent)
            return true;
        if (hopeless || waiter_poll(access.waiter, NULL, 0, instant_now()) == WAIT_STOPPED) {
            connection_report(place, access, "did not answer in time", "");
            return false;
        }
        until = instant_earlier(waiter_announce(access.waiter), instant_after_ms(LOOK_MS));
    }
}

static void give_back(const struct connection *connection) {
    pthread_mutex_lock(&lock);
    lent_count--;
    if (connection->state == CONNECTION_OPEN) {
        is_silent = false;
        idle[idle_count++] = *connection;
    } else if (connection->state == CONNECTION_SILENT) {
        is_silent = true;
        close_idle();
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&returned);
}

static bool check_format(struct connection *connection, struct store_access access) {
    _Static_assert(STORE_FORMAT < 10, "the format is one digit");
    struct slice ours = {(char[]){'0' + STORE_FORMAT}, 1};
    redisReply *reply = connection_ask(
        connection, access, COMMAND(SLICE("EVAL"), slice_of(FORMAT_SCRIPT), SLICE("1"), format_key, ours));
    int64_t format;
    bool readable = reply && store_parse_integer(reply_text(reply), &format) && format <= STORE_FORMAT;
    if (reply && !readable) {
        connection_report(place, access, "holds this server's data in format ", "");
        store_fail(access, "%.*s, and this mcphost reads format %d; upgrade mcphost",
                   SLICE_ARGS(slice_head(reply_text(reply), 20)), STORE_FORMAT);
    }
    freeReplyObject(reply);
    if (!readable && connection->state == CONNECTION_OPEN)
        connection_close(connection);
    return readable;
}

/* A connection that Redis closed while it lay idle is replaced before anything is sent. Once a command may
 * have left, nobody knows whether it ran, so a failure is the caller's to hear of. */
redisReply *redis_pool_ask(struct store_access access, struct command command) {
    struct connection connection;
    if (!borrow(&connection, access))
        return NULL;
    if (connection.state == CONNECTION_OPEN && !connection_is_sound(&connection))
        connection_close(&connection);
    redisReply *reply = NULL;
    if (connection.state == CONNECTION_OPEN ||
        (connection_open(&connection, place, access) && check_format(&connection, access)))
        reply = connection_ask(&connection, access, command);
    /* After a failover the name may lead to the new primary, but only a new connection follows it. */
    if (!reply && connection.state == CONNECTION_OPEN)
        connection_close(&connection);
    give_back(&connection);
    return reply;
}
