"""Where a kernel finds its inputs.

Every kernel takes five addresses and a count. An update's addresses are those of the state, the parameters, the
transition's numbers (`STEP_FIELDS`), and the rows of its two states (`ROW_FIELDS`, then the features).
"""

from typing import Any, NamedTuple

from rlrun.learners.contract import ActorTransition
from rlrun.learners.rule import Rule
from rlrun.values import Array

STATE, PARAMETERS, STEP, ROW, NEXT_ROW = range(5)
STEP_FIELDS = ("reward", "gamma", "gamma_next", "rho", "pi", "mu")
ROW_FIELDS = ("interest", "exact_emphasis", "xi_zero", "xi_max")
ACTOR_VECTORS = ("score", "entropy_gradient", "toward_action")  # these follow x in its row


class Place(NamedTuple):
    """A value that lies behind one of the addresses, after so many numbers, vectors and matrices."""

    address: int
    rank: int = 0
    numbers: int = 0
    vectors: int = 0
    matrices: int = 0

    def offset(self, n: int) -> int:
        return self.numbers + n * (self.vectors + n * self.matrices)

    def view(self, memory: Array, n: int) -> Any:
        """This value, out of memory whose last axis starts at its address."""
        start = self.offset(n)
        return memory[..., start : start + n**self.rank].reshape(memory.shape[:-1] + (n,) * self.rank)


class Layout:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.places: dict[str, Place] = {}
        before = [0, 0, 0]
        for name, role in rule.roles.items():
            self.places[f"s.{name}"] = Place(STATE, role.rank, *before)
            before[role.rank] += 1
        self.state_end = Place(STATE, 0, *before)
        for prefix, address, names in (
            ("p", PARAMETERS, rule.parameters),
            ("t", STEP, STEP_FIELDS),
            ("t", ROW, ROW_FIELDS),
        ):
            self.places |= {f"{prefix}.{name}": Place(address, 0, index) for index, name in enumerate(names)}
        vectors = ("x", *ACTOR_VECTORS) if rule.transition_type is ActorTransition else ("x",)
        self.places |= {f"t.{name}": Place(ROW, 1, len(ROW_FIELDS), index) for index, name in enumerate(vectors)}
        self.places["t.interest_next"] = Place(NEXT_ROW, 0, ROW_FIELDS.index("interest"))
        self.places["t.x_next"] = Place(NEXT_ROW, 1, len(ROW_FIELDS))

    def state_size(self, n: int) -> int:
        return self.state_end.offset(n)

    def field(self, name: str) -> Place:
        return self.places[f"s.{name}"]
