from grader import mistake

mistake(
    "mean_rain",
    "counts-dry-days",
    "Your mean includes the days without rain.",
    {'wet_days["mm"].mean()': 'rain["mm"].mean()'},
    credit=0.5,
)
