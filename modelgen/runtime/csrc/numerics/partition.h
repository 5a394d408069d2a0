/* Sorts items into islands, the sets that are joined to each other, by union-find. */
#pragma once

#include "numerics.h"

typedef struct {
    int count;
    const int *member;
} mg_island;

/* It starts zeroed. Islands come in the order of their first items, and keep their items' order. */
typedef struct {
    int size, count; /* of items and of islands */
    int *island_of; /* for each item; until the end, its parent in a forest */
    int *first, *sorted;
} mg_partition;

MG_INLINE bool mg_begin_partition(mg_partition *p, mg_arena *arena, int size) {
    if (!MG_RESERVE(arena, p->island_of, size) || !MG_RESERVE(arena, p->first, size + 2) ||
        !MG_RESERVE(arena, p->sorted, size))
        return false;
    for (p->size = 0; p->size < size; p->size++)
        p->island_of[p->size] = p->size;
    return true;
}

/* It halves the path on the way. */
MG_INLINE int mg_root_of(int *parent, int item) {
    while (parent[item] != item)
        item = parent[item] = parent[parent[item]];
    return item;
}

MG_INLINE void mg_join(mg_partition *p, int one, int other) {
    const int a = mg_root_of(p->island_of, one), b = mg_root_of(p->island_of, other);
    p->island_of[a > b ? a : b] = a > b ? b : a;
}

/* A parent comes before its children, so it has its island's number by their turn. */
MG_INLINE void mg_end_partition(mg_partition *p) {
    p->count = 0;
    CLEAR(p->first, p->size + 2);
    for (int i = 0; i < p->size; i++) {
        p->island_of[i] = p->island_of[i] == i ? p->count++ : p->island_of[p->island_of[i]];
        p->first[p->island_of[i] + 2]++;
    }
    for (int island = 1; island < p->count; island++)
        p->first[island + 1] += p->first[island];
    for (int i = 0; i < p->size; i++)
        p->sorted[p->first[p->island_of[i] + 1]++] = i;
}

MG_INLINE mg_island mg_island_at(const mg_partition *p, int island) {
    return (mg_island){p->first[island + 1] - p->first[island], p->sorted + p->first[island]};
}
