"""Stand-ins: the reference answers in place of a student's function, class or method that has
already failed, so that its users are judged by their own faults.

    student's child  <-- relayed -->  judge  <-- relayed -->  reference's child
"""
