from hypothesis import strategies as st

from grader import exercise, provided

provided("PUNCTUATION")
word = st.sampled_from(["a", "to", "To", "be", "be,", "or?", "...", "!not", "e.g."])
text = st.lists(word, max_size=8).map(" ".join)

split = exercise("split_words", points=30)
split.example(text="To be,  or not\nto be!")
split.given(text=text)

common = exercise("most_common", points=40, raises=ValueError, forbid="collections")
common.example(text="the cat and the hat")
common.example(text="today to")
common.example(text="?!")
common.given(text=text)

drop = exercise("drop_short", points=30, must_change="words", prints=True)
drop.given(words=st.lists(word, max_size=6), length=st.integers(0, 5))
