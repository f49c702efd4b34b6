"""Words: counting and ranking the words of a text."""

PUNCTUATION = ".,!?"


def split_words(text: str) -> list[str]:
    """Return the words of the text in lower case, without PUNCTUATION at either end.

    Punctuation that stands alone is no word.
    """
    stripped = [word.strip(PUNCTUATION) for word in text.lower().split()]
    return [word for word in stripped if word]


def most_common(text: str) -> str:
    """Return the most frequent word; of several, the first in the alphabet.

    Raise ValueError if there are no words. Do not use the collections module.
    """
    words = split_words(text)
    if not words:
        raise ValueError("the text has no words")
    return min(words, key=lambda word: (-words.count(word), word))


def drop_short(words: list[str], length: int) -> None:
    """Remove the words shorter than `length` from the list itself. Print "dropped N"."""
    kept = [word for word in words if len(word) >= length]
    print("dropped", len(words) - len(kept))
    words[:] = kept
