"""A number in a table. A page shows it as text, and a CSV file as the number that it is."""

from dataclasses import dataclass

from trainables.core.summary import Score


@dataclass(frozen=True)
class Number:
    value: float
    form: str = ".3f"
    interval: tuple[float, float] | None = None
    remark: str = ""
    text: str = ""  # what is shown in place of the value

    @property
    def head(self) -> str:
        return self.text or f"{self.value:{self.form}}"

    @property
    def tail(self) -> str:
        parts = []
        if self.interval:
            parts.append(f"[{self.interval[0]:{self.form}}, {self.interval[1]:{self.form}}]")
        if self.remark:
            parts.append(f"({self.remark})")
        return " ".join(parts)

    def __str__(self) -> str:
        return f"{self.head} {self.tail}".strip()


def number(value: float | None) -> Number | None:
    return None if value is None else Number(value)


def estimate(score: Score | None, remark: str = "") -> Number | None:
    return None if score is None else Number(score.score, ".3f", score.interval, remark)


def p_value(p: float) -> Number:
    return Number(p, text="< 0.001" if p < 0.001 else "")
