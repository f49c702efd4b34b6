"""Write the sample data sets: `python data/generate.py [FOLDER]`.

The courses' own files state no licence, so these are made up to have their shape. RandomState's
streams are frozen, so every numpy writes the same bytes.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

# The first seeds on which the references score as they do on the courses' files: 98 of 118 chips,
# and 91 of 114 loans.
CHIPS_SEED = 30
LOANS_SEED = 4


def microchips(seed=CHIPS_SEED):
    """58 accepted chips in a tilted oval, and 60 rejected ones in a ring that overlaps it."""
    random = np.random.RandomState(seed)
    accepted = np.repeat([1, 0], [58, 60])
    radius = np.where(accepted, 0.76 * np.sqrt(random.rand(118)), random.normal(0.8, 0.15, 118))
    angle = random.uniform(0, 2 * np.pi, 118)
    u, v = radius * np.cos(angle), radius * np.sin(angle)
    chips = pd.DataFrame({"x1": 0.08 + 0.88 * u - 0.1 * v, "x2": 0.17 + 0.9 * v - 0.12 * u})
    return chips.assign(y=accepted).to_csv(
        header=False, index=False, float_format="%.5f", lineterminator="\n"
    )


def loans(seed=LOANS_SEED):
    """614 applications, where approval mostly follows the credit history."""
    random, rows = np.random.RandomState(seed), 614

    def pick(shares):
        return random.choice(list(shares), rows, p=list(shares.values()))

    income = random.lognormal(8.3, 0.6, rows).round()
    partner = random.lognormal(7.7, 0.6, rows).round() * (random.rand(rows) < 0.55)
    table = pd.DataFrame(
        {
            "Loan_ID": [f"GEN{number:05}" for number in range(1, rows + 1)],
            "Gender": pick({"Male": 0.8, "Female": 0.2}),
            "Married": pick({"Yes": 0.65, "No": 0.35}),
            "Dependents": pick({"0": 0.57, "1": 0.17, "2": 0.17, "3+": 0.09}),
            "Education": pick({"Graduate": 0.78, "Not Graduate": 0.22}),
            "Self_Employed": pick({"No": 0.86, "Yes": 0.14}),
            "ApplicantIncome": income,
            "CoapplicantIncome": partner,
            "LoanAmount": ((income + partner) ** 0.7 * random.lognormal(-1.2, 0.3, rows)).round(),
            "Loan_Amount_Term": pick({360.0: 0.85, 180.0: 0.08, 480.0: 0.03, 300.0: 0.04}),
            "Credit_History": pick({1.0: 0.85, 0.0: 0.15}),
            "Property_Area": pick({"Semiurban": 0.38, "Urban": 0.33, "Rural": 0.29}),
        }
    )
    score = 3.7 * table.Credit_History + 0.5 * (table.Married == "Yes") - 2.6
    approved = random.rand(rows) < 1 / (1 + np.exp(-score))
    table["Loan_Status"] = np.where(approved, "Y", "N")
    blanks = {"Gender": 13, "Married": 3, "Dependents": 15, "Self_Employed": 32}
    blanks |= {"LoanAmount": 22, "Loan_Amount_Term": 14, "Credit_History": 50}
    for column, count in blanks.items():
        table.loc[random.choice(rows, count, replace=False), column] = None
    return table.to_csv(index=False, float_format="%.0f", lineterminator="\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for make in (microchips, loans):
        (folder / f"{make.__name__}.csv").write_bytes(make().encode())
