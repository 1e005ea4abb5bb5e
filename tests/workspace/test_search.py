"""The search over all that was read."""

import pytest

from noneof import Workspace
from tests.samples import write_pdf
from tests.workspace.streams import holds

TEXTS = [
    "When can I expect to receive my card?",
    "クレジットカードが届きません",
    "我的信用卡还没到",
    "Größe: Café",
]


@pytest.fixture(scope="module")
def workspace(detector, tmp_path_factory):
    made = Workspace.create(tmp_path_factory.mktemp("search") / "w", detector=detector)
    made.add(
        TEXTS, ids=list("abcd"), context=[{"sender": f"{name}@acme.example"} for name in "wxyz"]
    )
    return made


@pytest.mark.parametrize(
    ("search", "ids"),
    [
        ("expect card", "a"), ("CARD expe", "a"), ("expect loan", ""), ("カード", "b"), ("信用卡", "c"),
        ("卡信", ""), ("cafe", "d"), ("y@acme", "c"), ('"card" OR NEAR(*', ""), ("?", ""),
    ],
)  # fmt: skip
def test_all_the_words_are_sought_in_any_order(workspace, search, ids):
    assert "".join(item.id for item in workspace.items(search=search)) == ids


def test_the_words_of_a_document_are_found_until_it_is_forgotten(reader, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader)
    (item,) = workspace.add([write_pdf(tmp_path / "a.pdf", [["Invoice for a xylophone"]])])
    assert [each.id for each in workspace.items(search="xylophone")] == [item.id]
    assert holds(tmp_path / "w", "xylophone")
    workspace.update(forget=[item.id])
    assert (workspace.items(search="xylophone"), holds(tmp_path / "w", "xylophone")) == ([], [])
