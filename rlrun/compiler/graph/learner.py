"""A learner's function: what its annotations declare, and a call of it that checks what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, get_type_hints

from rlrun.compiler.graph.inputs import MAIN
from rlrun.errors import InputError, blame, nearest
from rlrun.learners.contract import FEATURE_SETS, ActorTransition, Parameters, Role, Transition, Vector
from rlrun.signatures import signature

TARGET_N = "target.n"
_RANK_NAMES = ("a number", "a vector", "a matrix")

# What a learner computes with: a NumPy value, a symbol, or a network's stand-in for a vector.
Quantity = Any
# A learner's state is a NamedTuple of its author's making.
State = Any


class _Annotation(NamedTuple):
    """What a field of the state is annotated with. In `Annotated[Weights, "emphasis"]` the one extra is "emphasis"."""

    role: object
    extras: list[str]


@dataclass(frozen=True)
class LearnerFunction:
    """A function of (state, transition, parameters) that returns the new state.

    Its annotations are read when they are first needed, and a mistake in them is an `InputError`.
    """

    function: Callable[..., State]
    parameters: tuple[str, ...]  # the learner's, and its step rule's
    _: KW_ONLY
    separate_sets: tuple[str, ...] = ()  # the feature sets that differ from the main one
    lengths: Mapping[str, int] = field(default_factory=dict)  # the values of its `length_keys`

    @cached_property
    def state_type(self) -> type[State]:
        """The NamedTuple that its first argument is annotated with."""
        arguments = list(signature(self.function).parameters)
        hint: Any = None
        if len(arguments) == 3:
            try:
                hint = get_type_hints(self.function).get(arguments[0])
            except NameError as error:
                raise self.mistake(f"has an annotation that cannot be read: {error}") from error
        if not hasattr(hint, "_fields"):
            raise self.mistake("must take (state, transition, parameters), with the state annotated as a NamedTuple")
        return hint

    @cached_property
    def transition_type(self) -> type[Transition]:
        """The kind of transition that it takes."""
        if ActorTransition in get_type_hints(self.function).values():
            return ActorTransition
        return Transition

    @cached_property
    def vectors(self) -> tuple[str, ...]:
        """The names of its transition's vectors."""
        return tuple(part.name for part in fields(self.transition_type) if part.type is Vector)

    @property
    def solves(self) -> bool:
        """Whether its weights come from its state's method `solve`, as in least squares."""
        return hasattr(self.state_type, "solve")

    @cached_property
    def _annotations(self) -> dict[str, _Annotation]:
        try:
            hints = get_type_hints(self.state_type, self.function.__globals__, include_extras=True)
        except NameError as error:
            raise self.mistake(f"has a state with an annotation that cannot be read: {error}") from error
        annotations = {}
        for name in self.state_type._fields:
            role, *extras = getattr(hints.get(name), "__metadata__", [None])
            annotations[name] = _Annotation(role, extras)
        return annotations

    @cached_property
    def own_roles(self) -> dict[str, Role]:
        """The role of each field of its state. Each entry of a list of `Scalars` counts as a field."""
        roles = {}
        for name, annotation in self._annotations.items():
            if not isinstance(annotation.role, Role):
                choices = ", ".join(role.value for role in Role)
                raise self.mistake(f"needs its state's {name} annotated as one of {choices}")
            roles[name] = annotation.role
        if roles.get("w") is not Role.WEIGHTS and not self.solves:
            raise self.mistake("needs the field `w: Weights` in its state, for the weights that are measured")
        for name in self.length_keys:
            del roles[name]
            roles |= dict.fromkeys(self._entries(name), Role.SCALAR)
        return roles

    @property
    def fields(self) -> list[str]:
        """The fields that a user can look at, with w first."""
        return ["w"] + [name for name in self.own_roles if name != "w"]

    @cached_property
    def emphasis_field(self) -> str | None:
        """The field that holds its emphasis, if it has one."""
        for name, role in self.own_roles.items():
            if role is Role.EMPHASIS:
                return name
        return None

    @cached_property
    def length_keys(self) -> dict[str, str]:
        """For each field of `Scalars`, the key that gives its length."""
        keys = {}
        for name, annotation in self._annotations.items():
            if annotation.role is not Role.SCALARS:
                continue
            if not annotation.extras or annotation.extras[-1] not in (*self.parameters, TARGET_N):
                raise self.mistake(
                    f'needs the length of {name}, as in Annotated[Scalars, "n"], where n is a parameter or {TARGET_N}'
                )
            keys[name] = annotation.extras[-1]
        return keys

    def _entries(self, name: str) -> list[str]:
        """The names of the entries of a field of `Scalars`."""
        length = self.lengths[self.length_keys[name]]
        return [f"{name}[{index}]" for index in range(length)]

    @cached_property
    def weight_fields(self) -> list[str]:
        """The fields that are `Weights`."""
        return [name for name, role in self.own_roles.items() if role is Role.WEIGHTS]

    @cached_property
    def weights_of_moments(self) -> dict[str, str]:
        """For each `Moment`, the field of weights that it has a number for each of."""
        weights = {}
        for name, annotation in self._annotations.items():
            if annotation.role is not Role.MOMENT:
                continue
            if not annotation.extras or annotation.extras[0] not in self.weight_fields:
                raise self.mistake(
                    f'needs the weights that {name} belongs to, as in Annotated[Moment, "w"], where w: Weights'
                )
            weights[name] = annotation.extras[0]
        return weights

    @cached_property
    def _named_sets(self) -> dict[str, str]:
        """The set of features of each field that names one."""
        named = {}
        for name, annotation in self._annotations.items():
            if not annotation.extras or name in self.length_keys or name in self.weights_of_moments:
                continue
            features = annotation.extras[0]
            if features not in FEATURE_SETS:
                hint = nearest(features, FEATURE_SETS)[:-1]
                raise self.mistake(f"puts {name} on the features {features!r}. {hint}")
            named[name] = features
        return named

    def features_of(self, field: str) -> str:
        """The set of features that a field lives on. A moment of w, or a step rule's `w squares`, lives on w's."""
        own_field = self.weights_of_moments.get(field, field.split()[0])
        named = self._named_sets.get(own_field, MAIN)
        return named if named in self.separate_sets else MAIN

    @cached_property
    def feature_sets(self) -> tuple[str, ...]:
        """The sets of features that its fields live on, with the main one first."""
        sets = [MAIN] + [self.features_of(name) for name in self._named_sets]
        return tuple(dict.fromkeys(sets))

    def state(self, value_of: Callable[[str], Quantity]) -> State:
        """The learner's state, from a way to get each field in `own_roles`."""
        values = []
        for name in self.state_type._fields:
            if name in self.length_keys:
                values.append([value_of(entry) for entry in self._entries(name)])
            else:
                values.append(value_of(name))
        return self.state_type(*values)

    def step(self, state: State, transition: Transition, parameters: Parameters) -> dict[str, Quantity]:
        """Call the function, and return the new value of each field in `own_roles`."""
        try:
            result = self.function(state, transition, parameters)
        except Exception as error:
            raise blame(error, self.function.__code__.co_filename) from error
        if not isinstance(result, self.state_type):
            raise self.mistake(f"must return a {self.state_type.__name__}, not {type(result).__name__}")
        new: dict[str, Quantity] = result._asdict()
        for name, key in self.length_keys.items():
            entries = self._entries(name)
            values = new.pop(name)
            if not isinstance(values, list | tuple) or len(values) != len(entries):
                raise self.mistake(f"must return a list of {key} numbers for {name}")
            new.update(zip(entries, values, strict=True))
        for name, role in self.own_roles.items():
            self._check_new_value(name, role, new[name])
        return new

    def _check_new_value(self, name: str, role: Role, value: Quantity) -> None:
        wanted = _RANK_NAMES[role.rank]
        if not isinstance(value, int | float) and not hasattr(value, "ndim"):
            raise self.mistake(f"returns {type(value).__name__} for {name}, which must be {wanted}")
        rank = getattr(value, "ndim", 0)
        if rank != role.rank:
            raise self.mistake(f"returns {_RANK_NAMES[min(rank, 2)]} for {name}, which must be {wanted}")
        if rank > 0 and getattr(value, "features", None) not in (None, self.features_of(name)):
            raise self.mistake(f"returns a vector on the {value.features} features for {name}, which is on others")

    def mistake(self, complaint: str) -> InputError:
        """An error that gives the function's file, line and name, and then the complaint."""
        code = self.function.__code__
        return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {code.co_name} {complaint}.")
