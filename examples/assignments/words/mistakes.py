from solution import split_words

from grader import mistake

mistake("split_words", "keeps-case", "`To` and `to` are the same word.", {".lower()": ""})
mistake(
    "drop_short",
    "new-list",
    "You build a new list, and the caller's stays as it was.",
    {"words[:] =": "words ="},
)


@mistake("most_common")
def ignores_ties(text):
    """Of equally frequent words you return the first in the text, not in the alphabet."""
    words = split_words(text)
    return max(words, key=words.count)
