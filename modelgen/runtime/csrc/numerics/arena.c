#include "arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 64
#define BLOCK_BYTES 16384 /* small pieces share a block of this size; a large one has its own */

struct mg_block {
    struct mg_block *next;
    size_t bytes; /* that follow */
};

static char *add_block(mg_arena *arena, size_t bytes) {
    struct mg_block *block = calloc(1, sizeof *block + ALIGNMENT + bytes);
    if (!block)
        return NULL;
    *block = (struct mg_block){arena->blocks, ALIGNMENT + bytes};
    arena->blocks = block;
    char *start = (char *)(block + 1);
    return start + ALIGNMENT - (uintptr_t)start % ALIGNMENT;
}

void *mg_take(mg_arena *arena, size_t bytes) {
    if (bytes > SIZE_MAX / 2)
        return NULL;
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->room || !arena->free) {
        if (bytes > BLOCK_BYTES / 2)
            return add_block(arena, bytes);
        char *start = add_block(arena, BLOCK_BYTES);
        if (!start)
            return NULL;
        arena->free = start, arena->room = BLOCK_BYTES;
    }
    arena->free += bytes, arena->room -= bytes;
    return arena->free - bytes;
}

/* An array's size lies just before it. Doubling keeps what is abandoned below what is in use. */
bool mg_grow(mg_arena *arena, void *address, size_t bytes) {
    size_t *old;
    memcpy(&old, address, sizeof old);
    const size_t size = old && bytes < 2 * old[-1] ? 2 * old[-1] : bytes;
    char *piece = size < SIZE_MAX / 2 ? mg_take(arena, ALIGNMENT + size) : NULL;
    if (!piece)
        return false;
    size_t *array = (size_t *)(piece + ALIGNMENT);
    array[-1] = size;
    if (old)
        memcpy(array, old, old[-1]);
    memcpy(address, &array, sizeof array);
    return true;
}

size_t mg_copy_arena(const mg_arena *arena, char *to, const char *from) {
    size_t count = 0;
    for (struct mg_block *block = arena->blocks; block; block = block->next) {
        if (to)
            memcpy(to + count, block + 1, block->bytes);
        if (from)
            memcpy(block + 1, from + count, block->bytes);
        count += block->bytes;
    }
    return count;
}

void mg_empty_arena(mg_arena *arena) {
    for (struct mg_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (mg_arena){0};
}
