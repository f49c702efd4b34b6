from grader import drawn_file, exercise, provided

drawn_file("rain.csv")
provided("rain")

exercise("wet_days", points=4, ordered=False)
exercise("mean_rain", points=3)
share = exercise("share_above", points=3)


@share.holds
def is_a_share(share_above):
    """A share lies between 0 and 1"""
    return 0 <= share_above <= 1
