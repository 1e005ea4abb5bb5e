"""Rules, and what a mail brings besides its text."""

from email.message import EmailMessage

import pytest

from benchmarks.suites import DATA
from noneof import NoneofError, Workspace
from noneof.workspace.rules import Rule, Text
from tests.samples import needs_data, write_pdf
from tests.tiny import TEXTS
from tests.workspace.streams import draw, holds, on_texts, on_vectors

HOLD = '[[rules]]\ncontains = ["lawyer", "solicitor"]\nhold = true\n'
BANK = '[[rules]]\ncontext = { sender = "*@bank.example" }\nlabel = "statements"\n'


def with_rules(folder, *rules):
    with (folder / "workspace.toml").open("a") as file:
        file.write("\n".join(rules))


def mail(body, sender="Kim <Kim@Example.org>", **headers):
    message = EmailMessage()
    for name, value in (
        {"From": sender, "To": "desk@us.example", "Subject": "Hello"} | headers
    ).items():
        message[name.replace("_", "-")] = value
    message.set_content(body)
    return message


@pytest.mark.parametrize(
    ("phrase", "text", "fits"),
    [
        ("lawyer", "Our LAWYER will sue you.", True),
        ("sue", "an issue", False),
        ("lawyer*", "my lawyers' letter", True),
        ("legal action", "we take legal\n action", True),
        ("legal action", "legal, and no action", False),
        ("c++", "in C", False),
        ("[urgent]", "[Urgent] call", True),
        ("律师", "我们的律师会起诉", True),
        ("a*a*a*a*a*a*a*b", "a" * 5000, False),
    ],
    ids=range(9),
)
def test_words_and_wildcards(phrase, text, fits):
    assert Rule(contains=phrase, hold=True).fits(Text(text), {}) == fits


def test_a_held_item_stays_with_a_person_whatever_is_learned(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    texts = [f"{text} Our lawyer will sue you." for text in TEXTS[:20]]
    assert "filed" in [item.outcome for item in workspace.add([f"{text} x" for text in texts])]
    with_rules(tmp_path / "w", HOLD)
    held = workspace.add(texts)
    workspace.answer({held[0].id: "refund"})
    workspace.learn()
    assert {workspace.item(item.id).outcome for item in held} == {"review"}
    assert {item.rule for item in held} == {"contains lawyer or solicitor: hold"}
    assert [(e["items"] >= 20, e["filed"]) for e in workspace.status()["rules"]] == [(True, 0)]


def test_what_a_rule_files_is_audited_and_counted_and_teaches_nothing(tmp_path):
    workspace = on_vectors(tmp_path / "w", audit=0.3)
    workspace.learn()
    with_rules(tmp_path / "w", BANK)
    items = workspace.add(draw(100, 1)[0], context=[{"Sender": "a@BANK.example"}] * 100)
    assert ({item.label for item in items}, workspace.changes()[-1].by) == ({"statements"}, "rule")
    audits, version = (
        [item for item in items if item.outcome == "audit"],
        workspace.status()["version"],
    )
    assert (15 < len(audits) < 45, audits[0].suggested, "statements" in audits[0].choices) == (
        True,
        None,
        True,
    )
    assert (workspace.learn(), "statements" in workspace.detector.classes) == (version, False)
    for _ in range(2):
        workspace.answer({item.id: "letter" for item in audits})
    status = workspace.status()
    assert [(e["items"], e["errors"]) for e in status["rules"]] == [(100, len(audits))]
    assert any("misfiles more than the cap" in warning for warning in status["warnings"])


def test_the_first_rule_decides_and_a_misspelt_class_holds(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    with_rules(tmp_path / "w", BANK.replace("statements", "invioice").replace("*@", "x@"), BANK)
    first, second = workspace.add(
        draw(2, 1)[0], context=[{"sender": f"{n}@bank.example"} for n in "xy"]
    )
    assert (first.label, second.label) == (None, "statements")
    assert any("there is 'invoice'" in warning for warning in workspace.status()["warnings"])


def test_a_rule_about_context_that_no_item_has_is_pointed_out(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    with_rules(tmp_path / "w", BANK.replace("sender", "Sender"), BANK.replace("sender", "from"))
    workspace.add(draw(2, 1)[0], context=[{"sender": "kim@example.org"}, {}])
    (warning,) = [each for each in workspace.status()["warnings"] if "fits none" in each]
    assert "has 'from'. They have 'sender'." in warning


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ('contains = "x"', "either"),
        ('contains = "x"\nhold = true\nlabel = "letter"', "either"),
        ("hold = true", "every item"),
        ('contain = "x"\nhold = true', "contains"),
        ('contains = "law(yer|suit)"\nhold = true', "regular expression"),
        ('contains = ["x", " "]\nhold = true', "without a word"),
        ('contains = "x"\nlabels = { colour = "red" }', "no field"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_line(rule, fault, tmp_path):
    workspace = on_vectors(tmp_path / "w")
    with_rules(tmp_path / "w", HOLD, f"[[rules]]\n{rule}\n")
    lines = (tmp_path / "w/workspace.toml").read_text().splitlines()
    with pytest.raises(
        NoneofError, match=f"line {len(lines) - lines[::-1].index('[[rules]]')} .*{fault}"
    ):
        Workspace(tmp_path / "w")
    assert "stay in force" in workspace.status()["warnings"][-1]


def test_an_attachment_has_its_mails_context_and_words_until_it_is_forgotten(reader, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader)
    with_rules(tmp_path / "w", HOLD)
    for name, body, page in (
        ("a", "Ask my solicitor.", TEXTS[0]),
        ("b", "Attached.", "from a lawyer"),
    ):
        message, pdf = mail(body), write_pdf(tmp_path / "page.pdf", [[page]]).read_bytes()
        message.add_attachment(pdf, "application", "pdf", filename="letter.pdf")
        (tmp_path / f"{name}.eml").write_bytes(bytes(message))
    items = workspace.add([tmp_path / "a.eml", tmp_path / "b.eml"], context=[{"desk": 7}, None])
    assert items[0].context == {
        "sender": "kim@example.org",
        "to": "desk@us.example",
        "subject": "Hello",
        "desk": "7",
    }
    assert all(item.rule for item in items)
    workspace.update(forget=[item.id for item in items])
    assert workspace.item(items[0].id).context == {}
    assert not [
        f
        for text in ("kim@", "my solicitor", "from a lawyer")
        for f in holds(tmp_path / "w", text)
        if "ledger" in f
    ]


def test_one_text_from_two_senders_is_two_questions(detector, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=detector)
    context = [{"sender": "a", "to": "x"}, {"sender": "a", "to": "y"}, {"sender": "b", "to": "x"}]
    items = workspace.add(["the weekly figures"] * 3, context=context)
    workspace.answer({items[0].id: "refund"})
    assert [workspace.item(item.id).label for item in items] == ["refund", "refund", None]


def test_a_follow_up_is_offered_its_threads_class_and_filed_nowhere_else(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    mails = [mail("a request", Message_ID="<0@x>")]
    mails += [
        mail(text, Message_ID=f"<{n + 1}@x>", In_Reply_To=f"<{n}@x>")
        for n, text in enumerate(TEXTS[:9])
    ]
    for number, message in enumerate(mails):
        (tmp_path / f"{number}.eml").write_bytes(bytes(message))
    (first,) = workspace.add([tmp_path / "0.eml"])
    workspace.answer({first.id: "lost parcel"})
    later = workspace.add([tmp_path / f"{number}.eml" for number in range(1, 10)])
    assert {(item.label, item.suggested) for item in later} == {(None, "lost parcel")}


@needs_data
def test_classes_that_differ_only_by_their_senders(model, tmp_path):
    from noneof import Detector

    detector = Detector(model=model()).fit(DATA / "reported-3/67-senders")
    verdicts = detector.predict(DATA / "reported-3/67-senders-new.mbox")
    assert [verdict.closest for verdict in verdicts] == ["north"] * 5 + ["south"] * 5 + ["west"] * 5
