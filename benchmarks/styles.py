"""Known inputs as other people would write them. The phrases are model-written.

python -m benchmarks.styles
"""

import logging
import random
import re
from dataclasses import replace

from benchmarks.cached import judged
from benchmarks.suites import clinc
from noneof import Detector

# Nearest neighbours and relative Mahalanobis, in equal parts, on the texts as they are.

GREETINGS = [
    "Hello,",
    "Hi there!",
    "Dear Support Team,\n\n",
    "Good morning,",
    "Hey folks -",
    "Dear Sir or Madam,\n",
    "Hi Priya, hope you are doing well.",
    "Hello again, and apologies for the late message.",
    "Hi, sorry to bother you, but",
    "Good afternoon.\n",
]
SIGNATURES = [
    "\n\nBest regards,\nAlex Morgan",
    " Thanks!",
    "\n\nMany thanks in advance,\nS. Okafor\nAccounts, Northwind Ltd",
    " Thank you very much for your help.",
    "\n\nKind regards\nMaria\n+44 20 7946 0000",
    "\n\nSent from my iPhone",
    " Cheers, Tom",
    "\nSincerely,\nDr. Lee",
    " Any help would be wonderful. Jo",
    "\n\nSpeak soon,\nChris",
]
KEYBOARD = "qwertyuiop", "asdfghjkl", "zxcvbnm"


def case(text: str, rng: random.Random) -> str:
    return rng.choice([str.upper, str.title, str.capitalize])(text)


def question_mark(text: str, rng: random.Random) -> str:
    return text.rstrip(" .?!") + "?"


def punctuation(text: str, rng: random.Random) -> str:
    words = re.sub(r"[.,!?]", "", text).split()
    words[rng.randrange(len(words))] += rng.choice([",", "...", " -"])
    return " ".join(words) + rng.choice(["", ".", "!", "??", "!!!"])


def typo(text: str, rng: random.Random) -> str:
    """One slip in one word of four letters or more."""
    if not (words := list(re.finditer(r"[a-z]{4,}", text))):
        return text
    word = rng.choice(words)
    at = rng.randrange(word.start() + 1, word.end() - 1)
    letter, following = text[at : at + 2]
    row = next(row for row in KEYBOARD if letter in row)
    beside = row[row.index(letter) - 1 if letter != row[0] else 1]
    slips = following + letter, following, letter * 2 + following, beside + following
    return text[:at] + rng.choice(slips) + text[at + 2 :]


def courtesy(text: str, rng: random.Random) -> str:
    return f"{rng.choice(GREETINGS)} {text}{rng.choice(SIGNATURES)}"


STYLES = case, question_mark, punctuation, typo, courtesy


def main() -> None:
    logging.getLogger("noneof").setLevel(logging.ERROR)
    (task,), rng = clinc(), random.Random(0)
    known = rng.sample(task.known, 1000)
    ways = {"unchanged": known}
    ways |= {s.__name__: [replace(row, text=s(row.text, rng)) for row in known] for s in STYLES}
    for name, settings in {"default": {}, "topic": {"preset": "topic"}}.items():
        detector = Detector(**settings).fit(task.train)
        rates = (f"{way} {judged(detector, rows).flagged.mean():.1%}" for way, rows in ways.items())
        print(f"{name}:", ", ".join(rates), flush=True)


if __name__ == "__main__":
    main()
