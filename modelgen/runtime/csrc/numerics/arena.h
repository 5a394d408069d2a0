/* An arena: memory that is taken piece by piece, at any time, and freed all at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is empty. */
typedef struct {
    struct mg_block *blocks;
    char *free;
    size_t room; /* bytes from `free` to the end of its block */
} mg_arena;

/* Zeroed bytes, aligned for SIMD, or null if memory is short. */
void *mg_take(mg_arena *arena, size_t bytes);
void mg_empty_arena(mg_arena *arena);
/* Copies all its bytes to a store, or back from one, or with neither only counts them. */
size_t mg_copy_arena(const mg_arena *arena, char *to, const char *from);

/* Makes room for `count` elements in an array that starts as null, and is sized while running. It
 * keeps its contents, and the rest is zeroed. Gives false if memory is short. */
#define MG_RESERVE(arena, array, count)                                                            \
    (((array) && ((size_t *)(array))[-1] >= (size_t)(count) * sizeof *(array)) ||                  \
     mg_grow(arena, &(array), (size_t)(count) * sizeof *(array)))
bool mg_grow(mg_arena *arena, void *address, size_t bytes);
