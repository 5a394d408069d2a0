/* The minimum degree ordering: eliminate the nodes with the fewest neighbours, join those
 * neighbours to each other, and repeat. The graph is explicit, so it is as large as the fill. */
#include "sparse.h"

#include <limits.h>

typedef struct mg_graph_node {
    int start, degree, room; /* its list of neighbours, in the pool */
    int mark;
} graph_node;

typedef struct {
    mg_sparse *lu;
    graph_node *node;
    size_t used; /* of the pool */
    int stamp; /* the mark of the list that is being merged into */
} graph;

/* Moves a list to the pool's end, if it has no room for `wanted` neighbours. */
static bool make_room(graph *g, graph_node *node, size_t wanted) {
    if (wanted <= (size_t)node->room)
        return true;
    const size_t end = g->used + 2 * wanted;
    if (end > INT_MAX || !MG_RESERVE(g->lu->arena, g->lu->pool, end))
        return false;
    COPY(g->lu->pool + g->used, g->lu->pool + node->start, node->degree);
    *node = (graph_node){(int)g->used, node->degree, 2 * (int)wanted, node->mark};
    g->used = end;
    return true;
}

/* Marks v and its neighbours, and drops repeats and `gone` from its list. */
static void mark_neighbours(graph *g, int v, int gone) {
    int *list = g->lu->pool + g->node[v].start, kept = 0;
    const int stamp = g->node[v].mark = g->node[gone].mark = ++g->stamp;
    for (int i = 0, count = g->node[v].degree; i < count; i++) {
        const int u = list[kept] = list[i];
        kept += g->node[u].mark != stamp;
        g->node[u].mark = stamp;
    }
    g->node[v].degree = kept;
}

static void load_graph(graph *g, int size, const int *row_start, const int *columns) {
    graph_node *node = g->node;
    CLEAR(node, size);
    for (int e = 0; e < row_start[size]; e++)
        node[columns[e]].room++;
    for (int v = 0; v < size; v++) {
        node[v].start = (int)g->used;
        g->used += node[v].room += row_start[v + 1] - row_start[v];
    }
    for (int v = 0; v < size; v++) {
        for (const int *u = columns + row_start[v]; u < columns + row_start[v + 1]; u++) {
            g->lu->pool[node[v].start + node[v].degree++] = *u;
            g->lu->pool[node[*u].start + node[*u].degree++] = v;
        }
    }
    for (int v = 0; v < size; v++)
        mark_neighbours(g, v, v);
}

static bool eliminate(graph *g, int v) {
    const int count = g->node[v].degree;
    g->lu->fill += count;
    g->lu->work += (double)count * count;
    for (int i = 0; i < count; i++) {
        graph_node *other = g->node + g->lu->pool[g->node[v].start + i];
        mark_neighbours(g, (int)(other - g->node), v);
        if (!make_room(g, other, other->degree + count))
            return false;
        const int *joined = g->lu->pool + g->node[v].start;
        for (int j = 0, *list = g->lu->pool + other->start; j < count; j++) {
            list[other->degree] = joined[j];
            other->degree += g->node[joined[j]].mark != g->stamp;
        }
    }
    return true;
}

/* Each pass takes the nodes that have no more than the least degree of the pass before. */
bool mg_order_by_minimum_degree(mg_sparse *lu) {
    const int size = lu->size;
    if (!MG_RESERVE(lu->arena, lu->node, size) ||
        !MG_RESERVE(lu->arena, lu->pool, 2 * (size_t)lu->row_start[size]))
        return false;
    graph g = {lu, .node = lu->node};
    load_graph(&g, size, lu->row_start, lu->entry_column);
    /* Once all that are left are joined to each other, any order will do. */
    int k = lu->fill = lu->work = 0;
    for (int most = 0, least = INT_MAX; k < size && most < size - k - 1;
         most = least, least = INT_MAX) {
        for (int i = k; i < size; i++) {
            const int v = lu->order[i];
            least = g.node[v].degree < least ? g.node[v].degree : least;
            if (g.node[v].degree > most)
                continue;
            lu->order[i] = lu->order[k];
            lu->order[k++] = v;
            if (!eliminate(&g, v))
                return false;
        }
    }
    lu->fill += pow(size - k, 2) / 2;
    lu->work += pow(size - k, 3) / 3;
    return true;
}
