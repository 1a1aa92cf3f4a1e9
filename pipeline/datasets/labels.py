"""The words that people use for the two classes and the three splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.text import plain

GLAUCOMA = {"glaucoma", "glaucomatous", "glaucomapositive", "referableglaucoma", "positive", "pos"}
GLAUCOMA |= {"1", "yes", "y", "true", "g", "rg", "gon+", "gon"}
NORMAL = {"normal", "healthy", "control", "nonglaucoma", "noglaucoma", "notglaucoma", "negative"}
NORMAL |= {"nonglaucomatous", "glaucomanegative", "noreferableglaucoma", "nonreferableglaucoma"}
NORMAL |= {"0", "no", "n", "false", "neg", "nrg", "gon-"}
CLASSES = {1: "glaucoma", 0: "normal"}
IGNORE = -1
MEANINGS = {"glaucoma": 1, "normal": 0, "ignore": IGNORE}
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainset", "trainingset"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "validationset"), "validation"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}


@dataclass(frozen=True)
class Entry:
    """One file of a data set.

    Without a label, `reason` says why it is left out. `columns` has whatever else its sheet says.
    """

    path: Path
    label: int | None
    patient: str = ""
    split: str = ""
    reason: str = ""
    eye: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Vocabulary:
    """The usual spellings, and the user's own rulings on others."""

    rulings: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def parse(cls, rules: tuple[str, ...]) -> "Vocabulary":
        """Read rules of the form WORD=MEANING."""
        rulings = {}
        for rule in rules:
            word, _, meaning = rule.rpartition("=")
            if "=" not in rule or meaning.lower() not in MEANINGS:
                raise InputError(f"--treat takes WORD={'|'.join(MEANINGS)}, not {rule!r}.")
            rulings[plain(word)] = MEANINGS[meaning.lower()]
        return cls(rulings)

    def meaning(self, text: str) -> int | None:
        """Return 1, 0, `IGNORE`, or None for a word that must not be guessed."""
        word = plain(text)
        return self.rulings.get(word, 1 if word in GLAUCOMA else 0 if word in NORMAL else None)


def how_to_settle(word: str) -> str:
    """Return the advice for a label that is not understood."""
    one_line = " ".join(word.split())
    return f'Say what each means with --treat "{one_line}=glaucoma", "=normal" or "=ignore".'
