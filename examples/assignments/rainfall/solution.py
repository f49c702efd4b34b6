"""Ten days of rain in three towns."""

import pandas as pd

rain = pd.read_csv("rain.csv")

# Question 1: the rows of the days on which it rained, in any order.
wet_days = rain[rain["mm"] > 0]

# Question 2: the mean rainfall of those rows.
mean_rain = wet_days["mm"].mean()

# Question 3: the share of those rows that lie above that mean.
share_above = (wet_days["mm"] > mean_rain).mean()
