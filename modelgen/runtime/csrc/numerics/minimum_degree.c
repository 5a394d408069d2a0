/* The minimum degree ordering: eliminate the node with the fewest neighbours, join those
 * neighbours to each other, and repeat. The graph is explicit, so it is as large as the fill. */
#include "sparse.h"

#include <limits.h>

typedef struct mg_graph_node {
    int start, degree, room; /* its list of neighbours, in the pool */
    int previous, next; /* among the nodes of its degree */
    int mark;
} graph_node;

typedef struct {
    mg_sparse *lu;
    graph_node *node;
    int *first_of_degree, *pool;
    size_t used;
    int stamp; /* the mark of the list that is being merged into */
} graph;

static void enter_bucket(graph *g, int v) {
    int *first = g->first_of_degree + g->node[v].degree;
    g->node[v].previous = -1;
    g->node[v].next = *first;
    if (*first >= 0)
        g->node[*first].previous = v;
    *first = v;
}

static void leave_bucket(graph *g, int v) {
    const graph_node *node = g->node + v;
    if (node->previous >= 0)
        g->node[node->previous].next = node->next;
    else
        g->first_of_degree[node->degree] = node->next;
    if (node->next >= 0)
        g->node[node->next].previous = node->previous;
}

/* Moves a list to the pool's end, if it has no room for `wanted` neighbours. */
static bool make_room(graph *g, int v, int wanted) {
    graph_node *node = g->node + v;
    if (wanted <= node->room)
        return true;
    const size_t room = 2 * (size_t)wanted;
    if (g->used + room > INT_MAX || !MG_RESERVE(g->lu->arena, g->lu->pool, g->used + room))
        return false;
    g->pool = g->lu->pool;
    memcpy(g->pool + g->used, g->pool + node->start, node->degree * sizeof(int));
    node->start = (int)g->used, node->room = (int)room;
    g->used += room;
    return true;
}

/* Marks v and its neighbours, and drops repeats and `gone` from its list. */
static void mark_neighbours(graph *g, int v, int gone) {
    int *list = g->pool + g->node[v].start, kept = 0;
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
    for (int v = 0; v < size; v++) {
        for (int e = row_start[v]; e < row_start[v + 1]; e++)
            node[v].room++, node[columns[e]].room++;
    }
    for (int v = 0; v < size; v++) {
        node[v].start = (int)g->used;
        g->used += node[v].room;
        g->first_of_degree[v] = -1;
    }
    for (int v = 0; v < size; v++) {
        for (int e = row_start[v]; e < row_start[v + 1]; e++) {
            const int u = columns[e];
            g->pool[node[v].start + node[v].degree++] = u;
            g->pool[node[u].start + node[u].degree++] = v;
        }
    }
    for (int v = size - 1; v >= 0; v--) {
        mark_neighbours(g, v, v);
        enter_bucket(g, v);
    }
}

static bool eliminate(graph *g, int v) {
    const int count = g->node[v].degree;
    for (int i = 0; i < count; i++) {
        const int u = g->pool[g->node[v].start + i];
        leave_bucket(g, u);
        mark_neighbours(g, u, v);
        if (!make_room(g, u, g->node[u].degree + count))
            return false;
        const int *joined = g->pool + g->node[v].start;
        int *list = g->pool + g->node[u].start, degree = g->node[u].degree;
        for (int j = 0; j < count; j++) {
            list[degree] = joined[j];
            degree += g->node[joined[j]].mark != g->stamp;
        }
        g->node[u].degree = degree;
        enter_bucket(g, u);
    }
    return true;
}

static bool order_nodes(graph *g, int size, int *order) {
    for (int k = 0, degree = 0; k < size; k++) {
        while (g->first_of_degree[degree] < 0)
            degree++;
        const int v = order[k] = g->first_of_degree[degree];
        if (degree == size - k - 1) { /* what is left is dense, so any order will do */
            memcpy(order + k + 1, g->pool + g->node[v].start, degree * sizeof(int));
            break;
        }
        leave_bucket(g, v);
        if (!eliminate(g, v))
            return false;
        degree -= degree > 0; /* a neighbour has lost v, and no more */
    }
    return true;
}

bool mg_order_by_minimum_degree(mg_sparse *lu) {
    const int size = lu->size;
    if (!MG_RESERVE(lu->arena, lu->node, size) ||
        !MG_RESERVE(lu->arena, lu->first_of_degree, size) ||
        !MG_RESERVE(lu->arena, lu->pool, 2 * (size_t)lu->row_start[size]))
        return false;
    graph g = {lu, lu->node, lu->first_of_degree, lu->pool};
    CLEAR(g.node, size);
    load_graph(&g, size, lu->row_start, lu->entry_column);
    return order_nodes(&g, size, lu->order);
}
