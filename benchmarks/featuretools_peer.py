"""Featuretools' features for one event table. It needs an older pandas, so `events` runs this in another Python.

A pickle of the events, the rows and the windows comes on standard input, and one of the matrix goes to standard output.
"""

import pickle
import sys
import warnings

import featuretools
import numpy as np
import pandas as pd

_PRIMITIVES = ["count", "sum", "mean", "std", "min", "max", "skew", "last", "time_since_last"]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    *tables, windows = pickle.load(sys.stdin.buffer)
    log, rows = (pd.DataFrame(own | {"time": pd.to_datetime(own["time"], unit="us")}) for own in tables)
    rows = rows.fillna({"key": ""})
    entities = featuretools.EntitySet()
    entities.add_dataframe(pd.DataFrame({"key": pd.concat([log.key, rows.key]).unique()}), "keys", "key")
    entities.add_dataframe(log, "events", "event", make_index=True, time_index="time")
    entities.add_relationship("keys", "key", "events", "key")
    entities.add_last_time_indexes()
    cutoffs = rows[["key", "time"]].drop_duplicates()
    parts = []
    for length in (*windows, None):
        found, _ = featuretools.dfs(
            entityset=entities,
            target_dataframe_name="keys",
            agg_primitives=_PRIMITIVES,
            trans_primitives=[],
            primitive_options={"last": {"ignore_columns": {"events": ["event"]}}},
            cutoff_time=cutoffs,
            cutoff_time_in_index=True,
            include_cutoff_time=False,
            training_window=length,
            max_depth=1,
        )
        parts.append(found.reindex(pd.MultiIndex.from_frame(rows[["key", "time"]])).astype(float))
    pickle.dump(np.hstack(parts), sys.stdout.buffer)
