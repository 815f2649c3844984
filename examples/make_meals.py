"""Write examples/meals.csv: synthetic people who rate synthetic meals from 1 to 7."""

from pathlib import Path

import numpy as np
import pandas as pd

CUISINES = ("Ethiopian", "Italian", "Japanese", "Mexican", "Thai")


def meals(
    people: int = 30, each: int = 40, dishes: int = 80, places: int = 4, seed: int = 0
) -> pd.DataFrame:
    rng, rows = np.random.default_rng(seed), people * each
    cuisine, spice = rng.integers(len(CUISINES), size=dishes), rng.integers(0, 5, dishes)
    price, quality = rng.uniform(6, 24, dishes).round(2), rng.normal(size=dishes)
    person, place = np.repeat(np.arange(people), each), rng.integers(places, size=rows)
    dish = rng.integers(dishes, size=rows)
    day = rng.integers(1, 4, (people, each)).cumsum(1).ravel()
    hour = rng.choice([12, 13, 19, 20], rows) + rng.integers(0, 60, rows) / 60
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(24 * day + hour, "h").round("min")
    wait = np.where(rng.random(rows) < 0.2, np.nan, rng.gamma(3, 5, rows).round())

    mood = pd.DataFrame(rng.normal(size=(each, people))).ewm(alpha=0.2).mean().to_numpy().T.ravel()
    liking = (
        0.6 * rng.normal(size=people)[person]  # some are easier to please
        + 0.3 * rng.normal(size=people)[person] * (spice[dish] - 2)  # and some like it hot
        + 0.5 * rng.normal(size=len(CUISINES))[cuisine[dish]]
        + 0.6 * quality[dish]  # which only the dish's name can tell
        + 0.4 * rng.normal(size=places)[place]
        + 0.05 * (price[dish] - 15)
        + np.where(np.isnan(wait), 0.6, -0.04 * (wait - 15))  # a takeaway has no wait
        + 0.5 * (time.day_of_week >= 5)
        + mood
        + 0.7 * rng.normal(size=rows)
    )
    return pd.DataFrame(
        {
            "person": [f"synthetic-{k + 1:02}" for k in person],
            "time": time.strftime("%Y-%m-%d %H:%M"),
            "dish": [f"dish-{k + 1:02}" for k in dish],
            "cuisine": np.array(CUISINES)[cuisine[dish]],
            "place": [f"canteen-{k + 1}" for k in place],
            "spice": spice[dish],
            "price": price[dish],
            "wait": pd.array(wait, "Int64"),
            "rating": np.clip(np.round(4 + liking), 1, 7).astype(int),
        }
    )


if __name__ == "__main__":
    meals().to_csv(Path(__file__).with_name("meals.csv"), index=False)
