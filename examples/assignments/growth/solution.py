"""Growth: plot how a sum of money grows."""

import matplotlib.pyplot as plt


def plot_growth(start: float, rate: float, years: int) -> None:
    """Draw a line of the sum after 0, 1, ... `years` years, on a logarithmic y axis.

    It grows by the share `rate` each year. Label the axes "Year" and "Sum".
    """
    times = range(years + 1)
    plt.plot(times, [start * (1 + rate) ** time for time in times])
    plt.yscale("log")
    plt.xlabel("Year")
    plt.ylabel("Sum")
