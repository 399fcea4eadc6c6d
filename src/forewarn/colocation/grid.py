"""Cells on the globe: bands of latitude, each cut into as many columns as fit around it."""

import numpy as np

from forewarn.kernels import Floats, Ints, frozen, in_parallel, in_place_kernel, inlined, spans

EARTH_RADIUS = 6_371_008.8
# A cell's key is its band, then this many bits for its column.
_COLUMN_BITS = 30


def cells_of(lat: Floats, lon: Floats, metres: float) -> Ints:
    """The key of a row with no point is left undefined."""
    keys, lat, lon = np.empty(len(lat), np.int64), frozen(lat), frozen(lon)
    size = metres / EARTH_RADIUS
    in_parallel(lambda part: _fill_keys(lat[part], lon[part], size, keys[part]), spans(len(lat)))
    return keys


def on_sphere(lat: Floats, lon: Floats) -> Floats:
    """Points in space, in metres. Between them there is no date line and no pole."""
    points, lat, lon = np.empty((len(lat), 3)), frozen(lat), frozen(lon)
    in_parallel(lambda part: _fill_points(lat[part], lon[part], points[part]), spans(len(lat)))
    return points


def chord(metres: float) -> float:
    """The straight line between two points that are this far apart on the ground."""
    return float(2 * EARTH_RADIUS * np.sin(min(metres / EARTH_RADIUS, np.pi) / 2))


@inlined
def squared_distance(points: Floats, one: int, other: int | np.uint32) -> float:
    x, y = points[one, 0] - points[other, 0], points[one, 1] - points[other, 1]
    return float(x * x + y * y + (points[one, 2] - points[other, 2]) ** 2)


@in_place_kernel
def _columns(band: int, size: float) -> int:
    middle = min((band + 0.5) * size, np.pi) - np.pi / 2
    return max(1, int(2 * np.pi * np.cos(middle) / size))


@in_place_kernel
def _fill_keys(lat: Floats, lon: Floats, size: float, keys: Ints) -> None:
    for row in range(len(lat)):
        if np.isnan(lat[row]):
            continue
        band = int(np.radians(lat[row] + 90) / size)
        columns = _columns(band, size)
        keys[row] = band << _COLUMN_BITS | int((lon[row] + 180) / 360 * columns) % columns


@in_place_kernel
def _fill_points(lat: Floats, lon: Floats, points: Floats) -> None:
    for row in range(len(lat)):
        north, east = np.radians(lat[row]), np.radians(lon[row])
        across = EARTH_RADIUS * np.cos(north)
        points[row, 0], points[row, 1] = across * np.cos(east), across * np.sin(east)
        points[row, 2] = EARTH_RADIUS * np.sin(north)


@in_place_kernel
def nearby_keys(key: int, metres: float, radius: float, ranges: Ints) -> int:
    """Fill in the ranges of keys that can be within `radius` of a cell. Returns their number."""
    size, reach = metres / EARTH_RADIUS, radius / EARTH_RADIUS * (1 + 1e-9)
    band, column = key >> _COLUMN_BITS, key & ((1 << _COLUMN_BITS) - 1)
    width = 1 / _columns(band, size)
    poleward = max(abs(band * size - np.pi / 2), abs((band + 1) * size - np.pi / 2))
    # In turns of the globe. A circle that holds a pole takes in every longitude.
    spread = 1.0
    if poleward + reach < np.pi / 2:
        spread = np.arcsin(min(1.0, np.sin(reach) / np.cos(poleward))) / (2 * np.pi)
    count = 0
    for other in range(max(band - 1, 0), band + 2):
        columns, first = _columns(other, size), other << _COLUMN_BITS
        low = int(np.floor((column * width - spread) * columns))
        cells = min(columns, int(((column + 1) * width + spread) * columns) + 1 - low)
        low %= columns
        ranges[count, 0], ranges[count, 1] = first + low, first + min(low + cells, columns)
        count += 1
        if low + cells > columns:  # Over the date line.
            ranges[count, 0], ranges[count, 1] = first, first + low + cells - columns
            count += 1
    return count
