from grader import hidden

hidden("split_words").example(text="Élan,\tÉLAN and don't!?")
hidden("most_common").example(text="zebra " * 40 + "ant " * 39)
