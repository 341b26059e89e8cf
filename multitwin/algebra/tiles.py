"""Compiled loops over tiles: one source point against `LANES` target rows at a time.

For `SQUARED`, `EUCLIDEAN` and `L1`, `tiles[t, k]` holds feature k of tile t's rows, and the kernel
is `2^−distance`. For `STORED`, `points[j]` holds source j's kernel values, and memory must go on
to the end of the last tile.
"""

import numpy as np

from multitwin.algebra.lanes import (
    LANES,
    STRIP_BYTES,
    half_to_the,
    load,
    load_strip,
    magnitude,
    root,
    spread,
    square,
    store,
    total,
    widen,
)
from multitwin.runtime.arrays import Flags, Floats, Ints
from multitwin.runtime.jit import compiled, inlined

SQUARED, EUCLIDEAN, L1, STORED = range(4)
MODES = {"squared": SQUARED, "euclidean": EUCLIDEAN, "l1": L1}
# Sources at a time. Their values stay in the first-level cache, and a float32 sum stays short.
_CHUNK = 64
# Sums with fewer terms than this in a chunk would spend their time changing chunks. They take wide
# ones, which the second-level cache holds.
_LEAST_TERMS, _WIDE_CHUNK = 12, 768
# The processor fetches ahead along only a few rows of an output at once.
_ROWS_WRITTEN = 8
# A plain True would have numba compile `_evaluate` a second time, for that literal.
_DECAYS = np.True_


@inlined
def _evaluate(
    mode: int,
    points: Floats,
    sources: Ints,
    tiles: Floats,
    tile: int,
    first: int,
    last: int,
    out: Floats,
    decays: bool | np.bool_,
) -> None:
    """Put the kernel values, or just the distances, of `sources[first:last]` on a tile in `out`."""
    # Four sources share each load. Their sums keep the processor busy, and fit in its registers.
    for j in range(first, last, 4):
        a, b = _source(sources, j, last), _source(sources, j + 1, last)
        c, d = _source(sources, j + 2, last), _source(sources, j + 3, last)
        for lane in range(0, LANES, STRIP_BYTES // tiles.itemsize):
            to_a = to_b = to_c = to_d = spread(0.0, load_strip(tiles, (tile, 0, lane)))
            if mode == L1:
                for k in range(points.shape[1]):
                    strip = load_strip(tiles, (tile, k, lane))
                    to_a = to_a + magnitude(strip - spread(points[a, k], strip))
                    to_b = to_b + magnitude(strip - spread(points[b, k], strip))
                    to_c = to_c + magnitude(strip - spread(points[c, k], strip))
                    to_d = to_d + magnitude(strip - spread(points[d, k], strip))
            else:
                for k in range(points.shape[1]):
                    strip = load_strip(tiles, (tile, k, lane))
                    to_a = to_a + square(strip - spread(points[a, k], strip))
                    to_b = to_b + square(strip - spread(points[b, k], strip))
                    to_c = to_c + square(strip - spread(points[c, k], strip))
                    to_d = to_d + square(strip - spread(points[d, k], strip))
            store(out, (j - first, lane), to_a)
            store(out, (j - first + 1, lane), to_b)
            store(out, (j - first + 2, lane), to_c)
            store(out, (j - first + 3, lane), to_d)
    if mode == EUCLIDEAN:
        for j in range(last - first):
            store(out, (j,), root(load(out, (j,))))
    if decays:
        for j in range(last - first):
            store(out, (j,), half_to_the(load(out, (j,))))


@inlined
def _source(sources: Ints, j: int, last: int) -> np.uint64:
    return np.uint64(sources[np.uint64(j if j < last else last - 1)])


@inlined
def _aligned(rows: int, like: Floats) -> Floats:
    """Scratch lanes that begin on a cache line."""
    spare = np.empty((rows + 1) * LANES, like.dtype)
    skip = np.int64(-np.int64(spare.ctypes.data) % 64 // spare.itemsize)
    return spare[skip : skip + rows * LANES].reshape((rows, LANES))


@compiled
def place(rows: Floats, centre: Floats, scale: float, farthest: float, out: Floats) -> float:
    """Set `out` to `(rows − centre) scale`, within ±`farthest`. Return the largest squared norm."""
    largest = 0.0
    for i in range(len(rows)):
        norm = 0.0
        for k in range(len(centre)):
            value = (rows[i, k] - centre[k]) * scale
            value = farthest if value > farthest else -farthest if value < -farthest else value
            out[i, k] = value
            norm += value * value
        largest = max(norm, largest)
    return largest


@compiled
def pack(rows: Floats) -> Floats:
    """The rows as tiles, with the last repeated to fill one."""
    count, width = (len(rows) + LANES - 1) // LANES, rows.shape[1]
    tiles = _aligned(count * width, rows).reshape((count, width, LANES))
    for i in range(count * LANES):
        source = i if i < len(rows) else len(rows) - 1
        for k in range(width):
            tiles[i // LANES, k, i % LANES] = rows[source, k]
    return tiles


@compiled
def fill(
    mode: int, points: Floats, sources: Ints, tiles: Floats, out: Floats, decays: bool, upper: bool
) -> None:
    """Set `out[j, i]` to the distance of source j from target i, or the kernel if it `decays`.

    If only the `upper` triangle is wanted, it skips the tiles that lie wholly below it.
    """
    values = _aligned(_ROWS_WRITTEN, tiles)
    for first in range(0, len(sources), _ROWS_WRITTEN):
        last = min(first + _ROWS_WRITTEN, len(sources))
        for tile in range(first // LANES if upper else 0, len(tiles)):
            _evaluate(mode, points, sources, tiles, tile, first, last, values, decays)
            for j in range(first, last):
                row = out[j, tile * LANES :]
                if len(row) >= LANES:
                    store(row, (), load(values, (j - first,)))
                    continue
                for lane in range(len(row)):
                    row[lane] = values[j - first, lane]


@compiled
def gather(stored: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    """Set `out` to `stored[rows][:, columns]`."""
    for j in range(len(rows)):
        source, row = stored[rows[j]], out[j]
        for i in range(len(columns)):
            row[i] = source[np.uint64(columns[i])]


@compiled
def gather_squares(stored: Floats, rows: Ints, starts: Ints, out: Floats) -> None:
    """`Gram.fill_squares` for a stored matrix."""
    written = np.uint64(0)
    for at in range(len(starts) - 1):
        members = rows[starts[at] : starts[at + 1]]
        for j in range(len(members)):
            source = stored[members[j]]
            for i in range(np.uint64(j), np.uint64(len(members))):
                out[written + i] = source[np.uint64(members[i])]
            written += np.uint64(len(members))


@compiled
def accumulate(
    mode: int,
    points: Floats,
    sources: Ints,
    tiles: Floats,
    tile_range: tuple[int, int, int],
    indptr: Ints,
    indices: Ints,
    coefficients: Floats,
    needed: Flags,
    bounds: Ints,
    out: Floats,
) -> None:
    """Add `Σ_j C[p, j] k(sources[j], i)` to `out[p, i]`, for C in CSR form with sorted indices.

    It covers the tiles from `tile_range[0]` up to `tile_range[1]`, of which stored values omit
    the first `tile_range[2]`. Where `needed[p, k]` is false, it may skip the rows from `bounds[k]`
    up to `bounds[k + 1]`: a pairwise plane needs two classes, so a tile skips most of the sources.
    """
    is_dense = len(indices) * _CHUNK >= _LEAST_TERMS * len(out) * len(sources)
    chunk = len(sources) if mode == STORED else _CHUNK if is_dense else _WIDE_CHUNK
    values, sums = _aligned(0 if mode == STORED else chunk, tiles), _aligned(len(out), out)
    cursor, wanted = np.empty(len(out), np.int64), np.empty(len(out), np.int64)
    lowest = highest = 0
    for tile in range(tile_range[0], tile_range[1]):
        while bounds[lowest + 1] <= tile * LANES:
            lowest += 1
        while highest < len(bounds) - 1 and bounds[highest] < (tile + 1) * LANES:
            highest += 1
        count = 0
        for p in range(len(out)):
            for k in range(lowest, highest):
                if needed[p, k]:
                    wanted[count], cursor[p], count = p, indptr[p], count + 1
                    store(sums, (p,), spread(0.0, sums))
                    break
        at = tile - tile_range[2]
        for first in range(0, len(sources), chunk):
            last, evaluated = min(first + chunk, len(sources)), mode == STORED
            for p in wanted[:count]:
                entry, end = np.uint64(cursor[p]), np.uint64(indptr[p + 1])
                while entry < end and indices[entry] < last:
                    if not evaluated:
                        _evaluate(mode, points, sources, tiles, at, first, last, values, _DECAYS)
                        evaluated = True
                    partial = other = spread(0.0, tiles)
                    stop = entry + np.uint64(_CHUNK) if entry + _CHUNK < end else end
                    while entry < stop and indices[entry] < last:
                        if mode == STORED:
                            value = load(points, (sources[np.uint64(indices[entry])], at * LANES))
                        else:
                            value = load(values, (indices[entry] - first,))
                        partial, other = other, partial + spread(coefficients[entry], tiles) * value
                        entry += np.uint64(1)
                    store(sums, (p,), load(sums, (p,)) + widen(partial + other))
                cursor[p] = entry
        for p in wanted[:count]:
            row = out[p, tile * LANES :]
            for lane in range(min(LANES, len(row))):
                row[lane] += sums[p, lane]


@compiled
def cross_sums(
    mode: int,
    points: Floats,
    sources: Ints,
    source_weights: Floats,
    tiles: Floats,
    tile_weights: Floats,
    on_sources: Floats,
    on_tiles: Floats,
) -> None:
    """Add each side's weighted sum of kernel values to the other, using every value twice."""
    values, sums = _aligned(_CHUNK, tiles), _aligned(_CHUNK, tiles)
    for first in range(0, len(sources), _CHUNK):
        last = min(first + _CHUNK, len(sources))
        for j in range(last - first):
            store(sums, (j,), spread(0.0, tiles))
        for tile in range(len(tiles)):
            _evaluate(mode, points, sources, tiles, tile, first, last, values, _DECAYS)
            weights, partial = load(tile_weights, (tile,)), spread(0.0, tiles)
            for j in range(last - first):
                value = load(values, (j,))
                partial = partial + spread(source_weights[first + j], tiles) * value
                store(sums, (j,), load(sums, (j,)) + weights * value)
            store(on_tiles, (tile,), load(on_tiles, (tile,)) + widen(partial))
        for j in range(last - first):
            on_sources[first + j] += total(widen(load(sums, (j,))))


@compiled
def products_to_decay(products: Floats, row_norms: Floats, column_norms: Floats) -> None:
    """Turn dot products into `2^−distance²` in place, given the squared norms."""
    distances = _aligned(-(-len(column_norms) // LANES), products)
    flat = distances.reshape(-1)
    for i in range(len(column_norms), len(flat)):
        flat[i] = 0
    for j in range(len(products)):
        for i in range(len(column_norms)):
            distance = row_norms[j] + column_norms[i] - (products[j, i] + products[j, i])
            flat[i] = distance if distance > 0 else 0
        for tile in range(len(distances)):
            store(distances, (tile,), half_to_the(load(distances, (tile,))))
        for i in range(len(column_norms)):
            products[j, i] = flat[i]
