"""Comprehensions and generator expressions. Each `for` in them, together with its `if`s, is a *clause*."""

import ast
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from types import GeneratorType

from rlrun.compiler.python.assignments import Assignments
from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.joins import RESULT, Join
from rlrun.compiler.python.kinds import BOOL
from rlrun.compiler.python.sequences import has_known_length, indices_of, is_unrolled
from rlrun.compiler.python.values import Indexed, Iterator, Key, Scalar, Value, is_constant


class Comprehensions(Assignments):
    """The layer of the compiler that handles comprehensions."""

    def _ListComp(self, node: ast.ListComp) -> list[Value] | Indexed:
        return self._comprehension(node.generators, lambda: self.evaluate(node.elt))

    def _GeneratorExp(self, node: ast.GeneratorExp) -> Iterator:
        items = self._comprehension(node.generators, lambda: self.evaluate(node.elt))
        return Iterator(items, GeneratorType, self.loop_depth)

    def _DictComp(self, node: ast.DictComp) -> dict[Key, Value]:
        pairs = self._comprehension(node.generators, lambda: (self.evaluate(node.key), self.evaluate(node.value)))
        return self.dict_of(self.items(pairs))

    def _comprehension(self, clauses: list[ast.comprehension], element: Callable[[], Value]) -> list[Value] | Indexed:
        """A real list if it can be written out. Otherwise a loop works out its items, which must be numbers."""
        if not clauses:
            return [element()]
        clause, *inner_clauses = clauses
        sequence = self.consume(self.evaluate(clause.iter))
        may_skip_items = bool(clause.ifs) and self.in_users_code and not is_unrolled(sequence)
        needs_loop = may_skip_items or not has_known_length(sequence)
        with self._own_names():
            if needs_loop and not inner_clauses:
                numbers = self.collect(self.indexed(sequence), lambda item: element(), partial(self._is_kept, clause))
                return self.listed(numbers)
            if not has_known_length(sequence):
                raise TypeError("with two `for`s, the lengths must be known in advance. Use a for loop")
            return self._written_out(self.indexed(sequence), clauses, element)

    def _written_out(
        self, sequence: Indexed, clauses: list[ast.comprehension], element: Callable[[], Value]
    ) -> list[Value]:
        """Compile the comprehension once for each item of its first clause's sequence."""
        found: list[Value] = []
        for index in indices_of(sequence):
            is_kept = self._is_kept(clauses[0], sequence.entry(index))
            if not is_constant(is_kept):
                raise TypeError("this comprehension's `if` must be known in advance. Use np.where")
            if is_kept:
                found += self.items(self._comprehension(clauses[1:], element))
        return found

    @contextmanager
    def _own_names(self) -> Generator[None, None, None]:
        """Forget a comprehension's variables at its end."""
        frame = self.frame
        outer_names = dict(frame.names)
        try:
            yield
        finally:
            frame.names = outer_names

    def _is_kept(self, clause: ast.comprehension, item: Value) -> Value:
        """Give an item to the clause's variables, and return whether its `if`s hold."""
        self.assign(clause.target, item)
        if not clause.ifs:
            return True
        return self.condition(ast.BoolOp(ast.And(), clause.ifs))

    def search(self, node: ast.GeneratorExp, sought: bool) -> Scalar:
        """Compile `any` of a generator, which stops at the first true item, or `all`, which seeks a false one."""
        done = Join(self)

        def test_element() -> None:
            holds = self.condition(node.elt)
            is_found = holds if sought else self.opposite(holds)
            self._only_if(is_found, lambda: done.reach({RESULT: sought}))

        with self._own_names(), suppress(Unreachable):
            self._for_each_kept(node.generators, test_element)
        done.reach({RESULT: not sought})
        return self.typed(self.result_of(done), BOOL)

    def _for_each_kept(self, clauses: list[ast.comprehension], body: Callable[[], None]) -> None:
        """Compile the clauses as loops, with `body` inside them all."""
        if not clauses:
            body()
            return
        clause, *inner_clauses = clauses
        sequence = self.indexed(self.consume(self.evaluate(clause.iter)))

        def visit(index: Scalar) -> None:
            if self.block is not None:
                is_kept = self._is_kept(clause, sequence.entry(index))
                self._only_if(is_kept, lambda: self._for_each_kept(inner_clauses, body))

        if sequence.is_unrolled:
            for index in indices_of(sequence):
                visit(index)
        else:
            self.loop(sequence.length, visit)

    def _only_if(self, condition: Value, body: Callable[[], None]) -> None:
        if is_constant(condition):
            if condition:
                body()
            return
        self.block, after = self.branch(condition)
        with suppress(Unreachable):
            body()
        self.jump(after)
        self.block = after
