"""The order of a user's rows, which picks their support. Neither labels nor the file may set it."""

import numpy as np
import pandas as pd


def row_hashes(inputs: pd.DataFrame) -> np.ndarray:
    """Equal rows hash alike, in whatever order their columns come."""
    if inputs.columns.empty:
        return np.zeros(len(inputs), np.uint64)
    columns = inputs[sorted(inputs.columns)]
    return pd.util.hash_pandas_object(columns, index=False).to_numpy()


def time_order(
    user: np.ndarray, time: np.ndarray, inputs: pd.DataFrame, rating: np.ndarray, seed: int
) -> np.ndarray:
    """Sort positions by user, then by time, and among ties by a seeded hash of the inputs.

    Rows that differ in their rating alone are numbered in order of it, and the number is hashed
    too. That shuffles them as a lottery would, and the same way however the file was sorted.
    """
    hashes = row_hashes(inputs.select_dtypes(exclude="datetime"))  # however times were written
    rows = pd.DataFrame({"user": user, "time": time, "inputs": hashes, "seed": seed})
    by_rating = rows.iloc[np.argsort(rating, kind="stable")]
    rows["number"] = by_rating.groupby(["user", "time", "inputs"], dropna=False).cumcount()
    rows["lot"] = row_hashes(rows.drop(columns="time"))
    return rows.sort_values(["user", "time", "lot"]).index.to_numpy()
