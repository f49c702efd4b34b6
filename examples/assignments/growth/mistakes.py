from grader import mistake

mistake(
    "plot_growth",
    "simple-interest",
    "Each year's growth is a share of the sum so far, not of the start.",
    {"(1 + rate) ** time": "(1 + rate * time)"},
)
