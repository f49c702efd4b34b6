from grader import hidden

hidden("shelf_of").example(item="salt")
