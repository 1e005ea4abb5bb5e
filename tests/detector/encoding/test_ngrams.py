import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from noneof.detector.encoding.preprocess.ngrams import ngram_vector
from noneof.support.arrays import unit_length
from tests.samples import LINES
from tests.tiny import TEXTS


def cosines(texts):
    vectors = unit_length(np.stack([ngram_vector(text) for text in texts]))
    return vectors @ vectors.T


def test_hashing_keeps_the_cosines_of_plain_character_ngrams():
    texts = [text for text in TEXTS[:40] if not any(map(str.isdigit, text))]
    counter = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), use_idf=False, sublinear_tf=True)
    plain = counter.fit_transform([f" {text} " for text in texts]).toarray()
    assert np.abs(cosines(texts) - plain @ plain.T).mean() < 0.025


def test_bad_ocr_and_other_numbers_stay_close_and_an_empty_page_has_a_vector():
    text = " ".join(LINES) + " 1987"
    misread = text.replace("m", "rn").replace("1987", "2024").upper()
    _, same, other, empty = cosines([text, misread, " ".join(TEXTS[:3]), ""])[0]
    assert (same > 0.8, other < 0.3, empty) == (True, True, 0)
