/* alight's shared memory: one writer, the latest value, any number of readers. See docs/messages.md.
 *
 * Open the file read-only, mmap all of it, and call alight_shm_read. C99 or C++, with GCC or Clang.
 */
#ifndef ALIGHT_SHM_H
#define ALIGHT_SHM_H

#include <fcntl.h>
#include <stdint.h>
#include <string.h>

#define ALIGHT_SHM_MAGIC 0x54484c41u /* "ALHT" */
#define ALIGHT_SHM_VERSION 1u

/* Little-endian, 64 bytes. The payload, one msgpack map, follows. */
typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t capacity;   /* bytes of room for the payload */
    uint32_t sequence;   /* odd during a write, 0 before the first */
    uint32_t length;     /* bytes of payload */
    uint32_t unused;
    uint64_t written_ns; /* CLOCK_MONOTONIC at the last write */
    uint8_t reserved[32];
} alight_shm;

/* Copies the newest payload to `out` and the header that goes with it to `header`. Returns 1 on success,
 * and 0 if there is no value yet, it needs more than `room` bytes, or a write got in the way: try again. */
static inline int alight_shm_read(const alight_shm *shm, alight_shm *header, void *out, size_t room) {
    const uint32_t before = __atomic_load_n(&shm->sequence, __ATOMIC_ACQUIRE);
    memcpy(header, shm, sizeof *header);
    if (before == 0 || before % 2 || header->length > room || header->length > header->capacity) return 0;
    memcpy(out, shm + 1, header->length);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return __atomic_load_n(&shm->sequence, __ATOMIC_RELAXED) == before;
}

/* The writer holds a lock on the file, which the kernel drops however the writer dies. */
static inline int alight_shm_writer_alive(int fd) {
    struct flock lock;
    memset(&lock, 0, sizeof lock);
    lock.l_type = F_RDLCK;
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* For the one writer. `length` must not exceed the capacity. */
static inline void alight_shm_write(alight_shm *shm, const void *payload, uint32_t length, uint64_t now_ns) {
    const uint32_t writing = shm->sequence | 1u; /* already odd if the last writer died in a write */
    __atomic_store_n(&shm->sequence, writing, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    shm->length = length;
    shm->written_ns = now_ns;
    memcpy(shm + 1, payload, length);
    __atomic_store_n(&shm->sequence, writing == UINT32_MAX ? 2u : writing + 1u, __ATOMIC_RELEASE);
}

#endif
