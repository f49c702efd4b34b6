"""The processes that run students' code: start them, confine them, limit them, end them."""
