/* sources.c: the files that a script loaded or looked for, and how each stood at the time. */
#include "runtime/sources.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/stamp.h"

/* A script may require names that its callers choose, so files that do not exist are noted only up to here.
 */
enum { MAX_SOURCES_FOR_MISSING = 4096 };

struct source {
    const char *path;
    struct source *next;
    struct stamp stamp;
    unsigned load;
};

struct sources {
    pthread_mutex_t mutex;
    struct source *first;
    void *by_path;
    size_t count;
    unsigned load;
};

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const struct source *)a)->path, ((const struct source *)b)->path);
}

struct sources *sources_new(void) {
    struct sources *sources = malloc(sizeof *sources);
    if (sources)
        *sources = (struct sources){.mutex = PTHREAD_MUTEX_INITIALIZER};
    return sources;
}

void sources_free(struct sources *sources) {
    if (sources)
        tdestroy(sources->by_path, free);
    free(sources);
}

static void add(struct sources *sources, const char *path) {
    struct stamp stamp = stamp_of(path);
    if (!stamp.inode && sources->count >= MAX_SOURCES_FOR_MISSING)
        return;
    size_t size = strlen(path) + 1;
    struct source *source = malloc(sizeof *source + size);
    if (!source)
        return;
    *source = (struct source){memcpy(source + 1, path, size), sources->first, stamp, sources->load};
    if (!tsearch(source, &sources->by_path, compare_paths)) {
        free(source);
        return;
    }
    sources->first = source;
    sources->count++;
}

void sources_note(struct sources *sources, const char *path) {
    if (!sources)
        return;
    pthread_mutex_lock(&sources->mutex);
    struct source **known = tfind(&(struct source){.path = path}, &sources->by_path, compare_paths);
    if (known)
        (*known)->load = sources->load;
    else
        add(sources, path);
    pthread_mutex_unlock(&sources->mutex);
}

void sources_begin_load(struct sources *sources) {
    pthread_mutex_lock(&sources->mutex);
    sources->load++;
    pthread_mutex_unlock(&sources->mutex);
}

void sources_drop_unused(struct sources *sources) {
    pthread_mutex_lock(&sources->mutex);
    for (struct source **link = &sources->first; *link;) {
        struct source *source = *link;
        if (source->load == sources->load) {
            link = &source->next;
            continue;
        }
        *link = source->next;
        tdelete(source, &sources->by_path, compare_paths);
        free(source);
        sources->count--;
    }
    pthread_mutex_unlock(&sources->mutex);
}

bool sources_changed(struct sources *sources) {
    bool changed = false;
    pthread_mutex_lock(&sources->mutex);
    for (struct source *source = sources->first; source; source = source->next) {
        struct stamp stamp = stamp_of(source->path);
        changed |= !stamp_equal(stamp, source->stamp);
        source->stamp = stamp;
    }
    pthread_mutex_unlock(&sources->mutex);
    return changed;
}
