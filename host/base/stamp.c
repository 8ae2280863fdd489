/* stamp.c: how a file stood, to tell later whether it has changed. */
#include "base/stamp.h"

#include <string.h>
#include <sys/stat.h>

struct stamp stamp_of(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return (struct stamp){0};
    return (struct stamp){(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
                          file.st_ctim.tv_nsec};
}

bool stamp_equal(struct stamp a, struct stamp b) {
    return memcmp(&a, &b, sizeof a) == 0;
}
