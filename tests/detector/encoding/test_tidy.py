import pytest
from hypothesis import given
from hypothesis import strategies as st

from noneof.detector.encoding.preprocess.tidy import Tidier, without_courtesy
from noneof.inputs.languages import shares
from tests.tiny import TEXTS, word_tokenizer

BODY = "my parcel has not come"
TOKENIZER = word_tokenizer().backend_tokenizer


@pytest.mark.parametrize(
    "text",
    [
        f"Hi, {BODY}. Thanks!",
        f"Dear Ms. Okafor,\n\nI hope you are well. {BODY}?\n\nBest regards,\nLi Wei\nAcme Ltd",
        f"hello {BODY} thanks in advance",
        f"{BODY}\n-- \nSam, sales desk",
        f"Bonjour, {BODY}. Cordialement, Zoé",
    ],
)
def test_courtesy_is_dropped(text):
    assert without_courtesy(text) == BODY


@pytest.mark.parametrize(
    "text",
    [
        "thank you so much",
        "hello there",
        "???",
        "history lessons for my son",
        "hi-fi speakers are too loud",
        "the film works thanks to its cast",
        "It came today. Thanks, but it is the wrong size",
        "I paid twice. Thanks. Can I get a refund",
    ],
)
def test_content_is_kept(text):
    assert without_courtesy(text) == text


@pytest.mark.parametrize(
    ("habit", "text", "tidy"),
    [
        ("typos", "my pacrel, parcell, parel and parxel", "my parcel, parcel, parcel and parcel"),
        ("typos", "Parcel qzxvk x@pacrel.org", "Parcel qzxvk x@pacrel.org"),
        ("case", "My PARCEL!", "my parcel!"),
        ("punctuation", "Well... it’s late - again!!", "Well it's late again"),
    ],
)
def test_each_habit_alone(habit, text, tidy):
    assert Tidier([habit], TOKENIZER)(text) == tidy


@given(
    st.lists(
        st.sampled_from(["hi", "Thanks", "dear", ",", "\n", " ", "--", "!"]) | st.text(max_size=5)
    )
)
def test_tidying_never_empties_a_text_and_only_cuts_its_ends(windows):
    text = "".join(windows)
    assert without_courtesy(text) in text
    assert bool(Tidier(["courtesy", "typos", "case", "punctuation"], TOKENIZER)(text)) == bool(text)


def test_other_languages_are_told_from_english():
    others = [
        "Ich finde die Rechnung nicht",
        "Où est mon colis",
        "Где моя посылка",
        "Mijn pakket komt niet",
    ]
    assert sum(shares(others, ["en"]).values()) == pytest.approx(1)
    assert shares([*TEXTS, "", "404", "a table at La Paz for two"], ["en"]) == {}
