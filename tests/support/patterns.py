"""Random patterns, and texts and cuts to try them on."""

from itertools import pairwise

CHARACTERS = ["a", "a", "b", "b", "A", "é", "1", r"\ ", r"\n", ".", "-", r"\x61", r"\{"]
CHARACTERS += [r"\w", r"\W", r"\s", r"\S", r"\d", "[ab$]", "[^a]", "[]a-c]", r"[\s\S]", r"[^\W1]"]
ANCHORS = [r"\b", r"\B", "^", "$", r"\A", r"\Z", "(?<=a)", r"(?<!b\ )", r"(?<=\ba)", "(?<=^a)"]
ONLY_REGEX = [r"\m", r"\M", r"\R", r"\p{Lu}", "[[:alpha:]]", r"(?<=a\s*)", r"(?<!b\w+)"]
COUNTS = ["*", "+", "?", "{2}", "{2,3}", "{,2}", "{2,}"]
GROUPS = ["(?:{})", "({})", "({})", "(?={})", "(?!{})", "(?i:{})", "(?s:{})", "(?m:{})"]
FLAGS = ["", "", "", "(?i)", "(?m)", "(?s)", "(?x)", "(?a)"]


def pattern(rng, *, for_re=False):
    """It may be invalid, as when it refers to a group that it lacks."""
    flags = rng.choice(FLAGS if for_re else [*FLAGS, "(?V1)"])
    space = " " if flags == "(?x)" else ""
    groups = GROUPS if for_re else [*GROUPS, "(?>{})", "(?<={})", "(?<!{})"]

    def item(depth):
        roll = rng.random()
        if roll < 0.15:
            return rng.choice(ANCHORS if for_re else ANCHORS + ONLY_REGEX)
        if roll < 0.18:
            return rng.choice([r"(?:\1)", "(?(1)a|b)"])
        if roll < 0.45 and depth:
            body = rng.choice(groups).format(branches(depth - 1))
        else:
            body = rng.choice(CHARACTERS)
        if rng.random() < 0.4:
            body += space + rng.choice(COUNTS) + rng.choice(["", "", "?", "" if for_re else "+"])
        return body

    def branches(depth):
        count = rng.choice([1, 1, 1, 2, 3])
        return "|".join(
            space.join(item(depth) for _ in range(rng.randint(1, 3))) for _ in range(count)
        )

    return flags + branches(rng.choice([0, 1, 1, 2]))


def text(rng, alphabet="aaabbA1 \né-"):
    return "".join(rng.choices(alphabet, k=rng.randint(1, 14)))


def pieces(rng, text):
    share = rng.choice([0, 0.3, 1])
    cuts = [at for at in range(1, len(text)) if rng.random() < share]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
