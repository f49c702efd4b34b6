from grader import mistake

mistake("distance", "no-root", "That is the square of the distance.", {" ** 0.5": ""}, credit=0.5)
