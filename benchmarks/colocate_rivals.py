"""The same contacts as `forewarn colocate`, from DuckDB and from scikit-learn's BallTree.

    python benchmarks/colocate_rivals.py VISITS.parquet OUT.parquet

Both take 100 m and an hour, and neither checks its input or minds the date line or the poles.
"""

import sys

EARTH, RADIUS, HOUR = 6_371_008.8, 100, 3600

# Each visit probes its own and the earlier hour, in nine cells.
QUERY = f"""
with visits as materialized (
    select person, time, radians(lat) * {EARTH} as y, radians(lon) * {EARTH} as x,
        cos(radians(lat)) as shrink
    from source
),
cells as materialized (
    select *, floor(y / {RADIUS})::int as north, (time // {HOUR})::int as hour,
        floor(x * (select min(shrink) from visits) / {RADIUS})::int as east
    from visits
),
probes as (
    select person, time, x, y, shrink, north + n as north, east + e as east, hour + h as hour
    from cells, range(-1, 2) a(n), range(-1, 2) b(e), range(-1, 1) c(h)
)
select distinct least(p.person, q.person) as a, greatest(p.person, q.person) as b, p.time
from probes p join cells q using (north, east, hour)
where p.person <> q.person and p.time - q.time between 0 and {HOUR}
    and (p.y - q.y) * (p.y - q.y) + (p.x - q.x) * (p.x - q.x) * p.shrink * q.shrink <= {RADIUS**2}
"""


def with_duckdb(path, out):
    import duckdb

    connection = duckdb.connect()
    connection.read_parquet(str(path)).create_view("source")
    connection.sql(QUERY).write_parquet(str(out))


def with_ball_tree(visits):
    """A tree for each day and the hour before it, which is far quicker than one for all."""
    import numpy as np
    import polars as pl
    from sklearn.neighbors import BallTree

    visits = visits.sort("time")
    person, time = visits["person"].to_numpy(), visits["time"].to_numpy()
    points, found = np.radians(visits.select("lat", "lon").to_numpy()), []
    for day in np.unique(time // 86_400) * 86_400:
        first, start, stop = np.searchsorted(time, [day - HOUR, day, day + 86_400])
        tree = BallTree(points[first:stop], metric="haversine")
        near = tree.query_radius(points[start:stop], RADIUS / EARTH)
        late = np.repeat(np.arange(start, stop), list(map(len, near)))
        early = first + np.concatenate(near)
        gap = time[late] - time[early]
        met = (gap >= 0) & (gap <= HOUR) & (person[late] != person[early])
        a, b = np.sort([person[late[met]], person[early[met]]], axis=0)
        found.append(np.column_stack([a, b, time[late[met]]]))
    return pl.DataFrame(np.concatenate(found)).unique()


if __name__ == "__main__":
    with_duckdb(*sys.argv[1:])
