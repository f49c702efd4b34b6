from grader import rubric

rubric("why", {"High incomes pull up the mean": 2, "The median depends only on order": 2})
