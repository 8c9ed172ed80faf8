"""The problems of the comparison with peers. Data comes from $SVMBENCH_DATA."""

from functools import cache

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

import svmbench as sb

# No solver of ours was tuned on these.
HELD_OUT = {
    *("ames", "australian", "cod-rna_std", "ijcnn1", "ionosphere"),
    *("pcmac", "pendigits", "phishing", "svmguide1", "text200k"),
}
REGRESSION_DATA = {"ames", "auto_mpg", "concrete", "diamonds", "meats"}
TEXT_SHAPES = {"text20k": (20_000, 50_000), "text200k": (200_000, 500_000)}
WORDS_PER_DOCUMENT = 60


class PeerCase:
    def __init__(self, data, **settings):
        self.data, self.settings = data, settings
        self.name = f"{data}*" if data in HELD_OUT else data
        self.settings_label = ", ".join(
            f"{key}={value}" if key in ("C", "nu") else str(value) for key, value in settings.items()
        )

    def build_problem(self, **overrides):
        return sb.Problem(*load_scaled_data(self.data), **self.settings, **overrides)


def make_text(row_count, column_count):
    """Tf-idf rows of words that follow Zipf's law, labelled by a random linear model with noise."""
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(1, column_count + 1)
    words = rng.choice(column_count, row_count * WORDS_PER_DOCUMENT, p=frequencies / frequencies.sum())
    indptr = np.arange(0, len(words) + 1, WORDS_PER_DOCUMENT)
    counts = sparse.csr_array((np.ones(len(words)), words, indptr), shape=(row_count, column_count))
    counts.sum_duplicates()
    X = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    scores = X @ rng.normal(size=column_count)
    return X, scores + 0.3 * scores.std() * rng.normal(size=row_count) > np.median(scores)


@cache
def load_scaled_data(name):
    """Return X, scaled to about unit size, and y: standardised targets, or the upper half of the labels."""
    if name in TEXT_SHAPES:
        return make_text(*TEXT_SHAPES[name])
    data = sb.load(name)
    X = data.X
    if name == "mnist5k":
        X = X / X.max()
    elif name == "pcmac":  # word counts, which standardising would make dense
        X = normalize(X)
    elif abs(X).max() > 1 + 1e-6:
        X = sb.load(data, scale="standard").X
    if name in REGRESSION_DATA:
        return X, (data.y - data.y.mean()) / data.y.std()
    labels = np.unique(data.y)
    return X, data.y >= labels[len(labels) // 2]


KERNEL_CASES = [
    PeerCase("sonar", kernel="rbf", loss="hard"),
    PeerCase("heart_scale", kernel="rbf", C=1),
    PeerCase("ionosphere", kernel="rbf", loss="hard"),
    PeerCase("australian", kernel="rbf", C=1, class_weight="balanced"),
    PeerCase("diabetes", kernel="rbf", C=100),
    PeerCase("german.numer", kernel="rbf", loss="l2", C=1),
    PeerCase("splice", kernel="poly", C=1),
    PeerCase("pcmac", kernel="rbf", C=1),
    PeerCase("reuters_acq", kernel="rbf", C=1),
    PeerCase("svmguide1", kernel="rbf", C=100),
    PeerCase("satimage", kernel="rbf", C=1, class_weight="balanced"),
    PeerCase("spambase", kernel="rbf", C=100),
    PeerCase("mnist5k", kernel="rbf", C=1),
    PeerCase("usps", kernel="rbf", C=100),
    PeerCase("pendigits", kernel="poly", C=1),
    PeerCase("a6a", kernel="rbf", C=1),
    PeerCase("magic04", kernel="rbf", C=1),
    PeerCase("ijcnn1", kernel="rbf", C=1),
]

FORMULATION_CASES = [
    PeerCase("auto_mpg", formulation="epsilon-svr", kernel="rbf", C=10),
    PeerCase("concrete", formulation="epsilon-svr", kernel="rbf", C=10),
    PeerCase("ames", formulation="epsilon-svr", kernel="rbf", C=1),
    PeerCase("diamonds", formulation="epsilon-svr", kernel="rbf", C=1),
    PeerCase("meats", formulation="nu-svr", kernel="rbf", C=100, nu=0.5),
    PeerCase("concrete", formulation="nu-svr", kernel="rbf", C=1, nu=0.5),
    PeerCase("ames", formulation="nu-svr", kernel="rbf", C=10, nu=0.3),
    PeerCase("diamonds", formulation="nu-svr", kernel="rbf", C=1, nu=0.1),
    PeerCase("heart_scale", formulation="nu-svc", kernel="rbf", nu=0.5),
    PeerCase("spambase", formulation="nu-svc", kernel="rbf", nu=0.2),
    PeerCase("svmguide1", formulation="nu-svc", kernel="rbf", nu=0.2),
    PeerCase("australian", formulation="one-class", kernel="rbf", nu=0.1),
    PeerCase("satimage", formulation="one-class", kernel="rbf", nu=0.5),
    PeerCase("magic04", formulation="one-class", kernel="rbf", nu=0.1),
    PeerCase("pendigits", formulation="one-class", kernel="rbf", nu=0.2),
]

LINEAR_CASES = [
    PeerCase("sonar", C=100),
    PeerCase("heart_scale", C=1),
    PeerCase("ionosphere", C=1),
    PeerCase("australian", C=100),
    PeerCase("diabetes", C=100),
    PeerCase("german.numer", loss="l2", C=1),
    PeerCase("a1a", C=100),
    PeerCase("pcmac", C=1),
    PeerCase("reuters_acq", C=1),
    PeerCase("w1a", C=1),
    PeerCase("svmguide1", C=1, class_weight="balanced"),
    PeerCase("spambase", C=1),
    PeerCase("mushrooms", C=1),
    PeerCase("phishing", C=100),
    PeerCase("a9a", C=1),
    PeerCase("w8a", C=1),
    PeerCase("cod-rna_std", C=1),
    PeerCase("skin_nonskin", C=1),
]

TEXT_CASES = [PeerCase(name, C=1) for name in TEXT_SHAPES]

# Data sets of 10,000 rows or more, for the `threads` and `certify` parts.
LARGE_CASES = [PeerCase(name, kernel="rbf", C=1) for name in ("phishing", "a6a", "magic04", "letter", "ijcnn1")]
