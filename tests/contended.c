/* Ten million reads of shared memory while another thread writes without pause. Prints the retries, and the torn. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "alight_shm.h"

enum { MOST = 256, READS = 10000000 };
static struct { alight_shm header; uint8_t payload[MOST]; } segment = {{.capacity = MOST}, {0}};
static int done;

static void *write_on(void *unused) {
    uint8_t value[MOST];
    for (uint32_t n = 1; !__atomic_load_n(&done, __ATOMIC_RELAXED); ++n) {
        memset(value, n % 200, MOST);
        alight_shm_write(&segment.header, value, 56 + n % 200, n % 200);
        for (volatile int pause = 0; pause < (int)(n % 150); ++pause) {}
    }
    return unused;
}

int main(void) {
    pthread_t writer;
    long torn = 0, retries = 0;
    pthread_create(&writer, NULL, write_on, NULL);
    for (long whole = 0; whole < READS;) {
        alight_shm header;
        uint8_t out[MOST];
        if (!alight_shm_read(&segment.header, &header, out, MOST)) {
            ++retries;
            continue;
        }
        ++whole;
        torn += header.length != 56u + out[0] || header.written_ns != out[0] || memcmp(out, out + 1, header.length - 1);
    }
    __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
    pthread_join(writer, NULL);
    printf("%ld %ld\n", retries, torn);
}
