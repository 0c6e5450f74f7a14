"""Python statements, other than assignments. A *round* is one pass through a loop's body."""

import ast
import linecache
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress

from rlrun.compiler.builder import INDEPENDENT_LOOP, PLAIN_LOOP
from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.comprehensions import Comprehensions
from rlrun.compiler.python.expressions import LoopExits
from rlrun.compiler.python.joins import RESULT, Join, LoopHead, value_of
from rlrun.compiler.python.kinds import INT
from rlrun.compiler.python.memory import LateValues
from rlrun.compiler.python.sequences import indices_of, is_unrolled
from rlrun.compiler.python.source import assigned_names
from rlrun.compiler.python.values import Indexed, Range, Scalar, Value, is_constant
from rlrun.compiler.python.variables import int_variable, variable_for
from rlrun.errors import InputError


class Statements(Comprehensions):
    """The layer of the compiler that handles branches and loops, and says which line an error comes from."""

    def __init__(self, late_values: LateValues) -> None:
        super().__init__(late_values)
        self.loop_heads: list[LoopHead] = []
        self._loops_seen: Counter[Hashable] = Counter()

    def body(self, statements: list[ast.stmt]) -> None:
        """Compile statements, for as long as a path leads to them.

        Each error that a user's statement meets, now or at run time, gets that statement's file and line.
        """
        for statement in statements:
            if self.block is None:
                return
            self.frame.statement = statement
            errors_before = len(self.errors)
            try:
                self.evaluate(statement)
            except Unreachable:
                self.block = None
            except InputError:
                raise
            except Exception as error:
                if self.in_users_code:
                    raise self._with_line(error, statement) from error
                error.add_note(f"while compiling {self.frame.function.__code__.co_filename}, line {statement.lineno}")
                raise
            self.blame_errors(errors_before, statement)

    def blame_errors(self, first: int, statement: ast.stmt) -> None:
        """In a user's code, give the statement's line to the errors for run time, from the one at `first` on."""
        if self.in_users_code:
            self.errors[first:] = [self._with_line(error, statement) for error in self.errors[first:]]

    def _with_line(self, error: BaseException, statement: ast.stmt) -> InputError:
        if isinstance(error, InputError):  # it has the line of an inner statement
            return error
        file = self.frame.function.__code__.co_filename
        text = linecache.getline(file, statement.lineno).strip()
        cause = str(error) or type(error).__name__
        return InputError(f"{file}, line {statement.lineno}: {cause}\n    {text}")

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _If(self, node: ast.If) -> None:
        condition = self.condition(node.test)
        if is_constant(condition):
            self.body(node.body if condition else node.orelse)
            return
        after = Join(self)
        names_before = self.frame.names
        yes_block, no_block = self.branch(condition)
        for block, statements in [(yes_block, node.body), (no_block, node.orelse)]:
            self.block = block
            self.frame.names = dict(names_before)
            self.body(statements)
            after.reach(self.frame.names)
        self.frame.names = after.enter()

    def _Return(self, node: ast.Return) -> None:
        returns = self.frame.returns
        value = self.evaluate(node.value) if node.value else None
        if returns.paths:  # try now whether the two fit together, so that an error names this line
            first_result = value_of(self, returns.paths[0].names, RESULT)
            variable_for(self, [first_result, value])
        returns.reach({RESULT: value})

    def _Raise(self, node: ast.Raise) -> None:
        error = self.evaluate(node.exc) if node.exc else RuntimeError
        if isinstance(error, type):
            error = error()
        if not isinstance(error, BaseException):
            raise TypeError("only a new error can be raised, as in `raise ValueError(...)`")
        self.fail(error)

    def _Assert(self, node: ast.Assert) -> None:
        self.require(self.condition(node.test), AssertionError("this assertion failed"))

    # Loops

    def _While(self, node: ast.While) -> None:
        self._loop(node, goes_on=lambda: self.condition(node.test))

    def _For(self, node: ast.For) -> None:
        sequence = self.consume(self.evaluate(node.iter))
        if is_unrolled(sequence):
            self._unrolled_loop(node, self.indexed(sequence))
        elif isinstance(sequence, Range | range):
            self._counting_loop(node, sequence, item_at=lambda count: self.typed(count, INT))
        else:
            items = self.indexed(sequence)
            self._counting_loop(node, Range(0, items.length), item_at=items.entry)

    def _counting_loop(self, node: ast.For, span: Range | range, item_at: Callable[[Scalar], Value]) -> None:
        counter = int_variable(self)
        counter.set(span.start)

        def goes_on() -> Scalar:
            comparison = "lt" if span.step > 0 else "gt"
            return self.binary(comparison, counter.get(), span.stop)

        def begin_round() -> None:
            self.assign(node.target, item_at(counter.get()))

        def end_round() -> None:
            counter.set(self.binary("add", counter.get(), span.step))

        if isinstance(span, Range) and span.is_independent and not self.in_independent_loop:
            self.in_independent_loop = True
            self._loop(node, goes_on, begin_round, end_round, INDEPENDENT_LOOP)
            self.in_independent_loop = False
        else:
            self._loop(node, goes_on, begin_round, end_round)

    def _loop(
        self,
        node: ast.For | ast.While,
        goes_on: Callable[[], Value],
        begin_round: Callable[[], None] = lambda: None,
        end_round: Callable[[], None] = lambda: None,
        kind: str = PLAIN_LOOP,
    ) -> None:
        head = self._new_loop_head()
        finished = Join(self)  # where the loop's `else` begins
        after_loop = Join(self)
        self.frame.names = head.open(self.frame.names, assigned_names(node))
        with suppress(Unreachable):
            self._leave_unless(goes_on(), finished)
            if self.block is not None:
                begin_round()
                self._round(node, after_loop)
                end_round()
        head.close(self.frame.names, kind)
        self.frame.names = finished.enter()
        self._end_loop(node, after_loop)

    def _new_loop_head(self) -> LoopHead:
        """A loop is known by the calls that lead to it, and by how often these have led to it before."""
        calls = tuple(frame.statement for frame in self.frames)
        self._loops_seen[calls] += 1
        head = LoopHead(self, key=(calls, self._loops_seen[calls]))
        self.loop_heads.append(head)
        return head

    def _leave_unless(self, condition: Value, finished: Join) -> None:
        if not is_constant(condition):
            inside, self.block = self.branch(condition)
            finished.reach(self.frame.names)
            self.block = inside
        elif not condition:
            finished.reach(self.frame.names)

    def _unrolled_loop(self, node: ast.For, items: Indexed) -> None:
        """Write the body out once for each item."""
        after_loop = Join(self)
        for index in indices_of(items):
            if self.block is None:
                break
            with suppress(Unreachable):
                self.assign(node.target, items.entry(index))
                self._round(node, after_loop)
        self._end_loop(node, after_loop)

    def _round(self, node: ast.For | ast.While, after_loop: Join) -> None:
        end_of_round = Join(self)
        self.frame.loops.append(LoopExits(end_of_round, after_loop))
        self.body(node.body)
        self.frame.loops.pop()
        self._go_on_from(end_of_round)

    def _end_loop(self, node: ast.For | ast.While, after_loop: Join) -> None:
        self.body(node.orelse)
        self._go_on_from(after_loop)

    def _go_on_from(self, join: Join) -> None:
        """Let the current path be the last to reach a join, and go on from there."""
        join.reach(self.frame.names)
        self.frame.names = join.enter()

    def _Continue(self, node: ast.Continue) -> None:
        self.frame.loops[-1].end_of_round.reach(self.frame.names)

    def _Break(self, node: ast.Break) -> None:
        self.frame.loops[-1].after_loop.reach(self.frame.names)
