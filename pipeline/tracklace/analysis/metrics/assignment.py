"""Maximum-weight matching in a sparse bipartite graph, by shortest augmenting paths."""

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import kernel

_UNREACHED, _REACHED, _SETTLED = 0, 1, 2


@kernel
def max_weight_matching(row: Ints, column: Ints, weight: Floats) -> Flags:
    """Which edges to take, no two sharing an end, for the greatest total weight. `row` must be sorted.

    Each search stays within its connected component, so one call can solve all frames.
    """
    taken = np.zeros(len(row), np.bool_)
    if len(row) == 0:
        return taken
    row, column = row - row[0], column - column.min()
    rows, columns = row[-1] + 1, column.max() + 1
    first_edge = np.zeros(rows + 1, np.int64)
    for edge in range(len(row)):
        first_edge[row[edge] + 1] += 1
    first_edge = np.cumsum(first_edge)

    edge_of_row, edge_of_column = np.full(rows, -1), np.full(columns, -1)
    price, distance = np.zeros(columns), np.zeros(columns)
    state, via, reached = np.zeros(columns, np.int8), np.full(columns, -1), np.full(columns, -1)
    for start in range(rows):
        # The path ends at a free column, or at a row that gives its column up; `start` may take none.
        length, end, count = 0.0, -1, 0
        current, offset = start, 0.0
        while True:
            for edge in range(first_edge[current], first_edge[current + 1]):
                to = column[edge]
                through = offset - weight[edge] + price[to]
                if state[to] == _UNREACHED:
                    state[to], distance[to], via[to], reached[count] = _REACHED, through, edge, to
                    count += 1
                elif state[to] == _REACHED and through < distance[to]:
                    distance[to], via[to] = through, edge
            nearest, least = -1, length
            for to in reached[:count]:
                if state[to] == _REACHED and distance[to] < least:
                    nearest, least = to, distance[to]
            if nearest < 0:
                break
            state[nearest] = _SETTLED
            held = edge_of_column[nearest]
            if held < 0:
                length, end = least, nearest
                break
            current, offset = row[held], least + weight[held] - price[nearest]
            if offset < length:
                length, end = offset, nearest

        for to in reached[:count]:
            if state[to] == _SETTLED:
                price[to] += length - distance[to]
            state[to] = _UNREACHED
        if end >= 0 and edge_of_column[end] >= 0:
            taken[edge_of_column[end]] = False
        while end >= 0:
            edge = via[end]
            given_up = edge_of_row[row[edge]]
            taken[edge], edge_of_row[row[edge]], edge_of_column[end] = True, edge, edge
            end = -1
            if given_up >= 0:
                taken[given_up], end = False, column[given_up]
    return taken
