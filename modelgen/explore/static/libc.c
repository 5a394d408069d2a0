/* The little of the C library that the engine uses besides libm, which the page supplies.
 * To link Zig's own library would first build it, which takes most of a minute. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 65536
#define ALIGNMENT 16 /* of every block, and the size of its header */
#define CLASSES 31

/* A block holds a power of two of bytes. A freed one waits for a request of its class. */
typedef struct block {
    struct block *next;
    int size_class;
} block;

static block *unused[CLASSES];
static uint64_t top, end; /* of the memory in use, and of all */

static block *header_of(void *memory) { return (block *)((char *)memory - ALIGNMENT); }

static block *new_block(int size_class) {
    if (!end)
        top = end = (uint64_t)__builtin_wasm_memory_size(0) * PAGE;
    const uint64_t next = top + ALIGNMENT + ((uint64_t)1 << size_class);
    if (next > end) {
        const size_t pages = (size_t)((next - end + PAGE - 1) / PAGE);
        if (next > INT32_MAX || __builtin_wasm_memory_grow(0, pages) == SIZE_MAX)
            return NULL;
        end += (uint64_t)pages * PAGE;
    }
    block *made = (block *)(uintptr_t)top;
    *made = (block){NULL, size_class};
    top = next;
    return made;
}

void *malloc(size_t size) {
    int size_class = __builtin_ctz(ALIGNMENT);
    while (size_class < CLASSES && ((size_t)1 << size_class) < size)
        size_class++;
    if (size_class == CLASSES)
        return NULL;
    block *found = unused[size_class] ? unused[size_class] : new_block(size_class);
    if (!found)
        return NULL;
    unused[size_class] = found->next;
    return (char *)found + ALIGNMENT;
}

void free(void *memory) {
    if (!memory)
        return;
    block *freed = header_of(memory);
    freed->next = unused[freed->size_class];
    unused[freed->size_class] = freed;
}

void *calloc(size_t count, size_t size) {
    void *memory = size && count > SIZE_MAX / size ? NULL : malloc(count * size);
    return memory ? __builtin_memset(memory, 0, count * size) : NULL;
}

void *realloc(void *memory, size_t size) {
    const size_t held = memory ? (size_t)1 << header_of(memory)->size_class : 0;
    if (memory && size <= held)
        return memory;
    void *larger = malloc(size);
    if (larger && memory) {
        __builtin_memcpy(larger, memory, held);
        free(memory);
    }
    return larger;
}

/* Each builtin is one instruction. */
void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
void *memmove(void *to, const void *from, size_t size) { return __builtin_memmove(to, from, size); }
void *memset(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }

int memcmp(const void *left, const void *right, size_t size) {
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < size; i++) {
        if (a[i] != b[i])
            return a[i] - b[i];
    }
    return 0;
}
