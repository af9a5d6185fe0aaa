"""A program as the bytes of a `.prep` file, and back. Loading only ever calls the primitives."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np

from prepline.errors import PreplineError, quote
from prepline.program import archive
from prepline.program.baseline import Baseline
from prepline.program.choices import SavedChoices
from prepline.program.dialect import Dialect
from prepline.program.events import event_tables, require_columns_read
from prepline.program.expr import PRIMITIVES, Expr, blob, constant, floats
from prepline.program.graph import assign_step, walk
from prepline.program.kinds import BOOLEAN, FLOATS, Field, Kind
from prepline.program.levels import Lookups
from prepline.program.primitives.history import EventTable, event_table
from prepline.program.program import CONTRACT, MAX_FEATURES, Check, Column, Program, StepRecord, Watch

# Format 2 only adds parts that may be absent, so the same reader takes format 1.
FORMAT = 2
# The longest text that joining may make, counting each text that comes from the row as `_USUAL_TEXT` characters.
MAX_JOINED, _USUAL_TEXT = 2**24, 100
# The most single values that splitting a file's blocks into their lanes may make.
MAX_LANES = 2**26
_Index = Annotated[int, msgspec.Meta(ge=0)]
_Step = Annotated[int, msgspec.Meta(ge=-1)]
_Columns = list[tuple[str, _Index, tuple[str, ...]]]


class _Version(msgspec.Struct):
    format: int


class _Array(msgspec.Struct):
    offset: _Index
    shape: Annotated[list[_Index], msgspec.Meta(max_length=4)]


class _Dropped(msgspec.Struct):
    step: str
    column: str
    reason: str
    rows: int


class _ClassShift(msgspec.Struct):
    classes: list[str]
    factors: list[float]

    def __post_init__(self) -> None:
        if len(self.classes) != len(self.factors):
            raise ValueError("each class needs one factor")


class _Facts(msgspec.Struct):
    """The facts that a loaded program reads. Steps may add others."""

    columns: list[str]
    rows: int
    dropped: list[_Dropped]
    array_width: int = 0
    dialect: Dialect | msgspec.UnsetType = msgspec.UNSET
    class_shift: _ClassShift | msgspec.UnsetType = msgspec.UNSET
    events: list[str] = []
    roles: dict[str, str | float | list[str]] = {}


class _Document(_Version, forbid_unknown_fields=True):
    # Each node is its primitive, its step, the places of its arguments, and its attributes.
    nodes: list[tuple[str, _Step, list[_Index], dict[str, Any]]]
    features: _Columns
    # Each check is its step, column, value, condition and reason, and whether it was declared.
    checks: list[tuple[_Step, str, _Index, _Index, str, bool]]
    steps: tuple[StepRecord, ...]
    ids: tuple[str, ...]
    target: str | None
    truth: _Index | None
    target_inverse: _Index | None
    inverse: _Columns
    facts: dict[str, Any]
    # Each watch is its step, column, condition, reason and share of the training rows.
    watches: list[tuple[_Index, str, _Index, str, Annotated[float, msgspec.Meta(ge=0, le=1)]]] = []
    baseline: Baseline = ()
    monitored: _Columns = []
    choices: SavedChoices | None = None
    # The program of each event table, as a file of its own.
    events: dict[str, _Array] = {}


class _Arrays:
    """The file's arrays. Each is stored for one attribute, so together they cannot outgrow the file."""

    def __init__(self, data: bytes) -> None:
        self._data, self._left = data, len(data)
        self.events: dict[str, EventTable] = {}

    def decode(self, value: Any, convert: Callable[[Any], Any]) -> Any:
        """An attribute's value, from its form in the document."""
        if convert is event_table:
            return self.events[value]
        if convert is not floats and convert is not blob:
            return value
        array = msgspec.convert(value, _Array)
        dtype = "<f8" if convert is floats else "u1"
        flat = np.frombuffer(self._data, dtype, math.prod(array.shape), array.offset)
        self._left -= flat.nbytes
        if self._left < 0:
            raise ValueError("its arrays overlap")
        return flat.reshape(array.shape)


def to_bytes(program: Program) -> bytes:
    """Serialize a program."""
    roots = [*program.roots, *(column.expr for column in program.inverse)]
    roots += [expr for expr in (program.truth, program.target_inverse) if expr is not None]
    roots += [watch.when for watch in program.watches] + [column.expr for column in program.monitored]
    place = {node: index for index, node in enumerate(walk(roots))}
    _limit_joined_text(place)
    arrays = bytearray()

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray | bytes):
            array = _Array(len(arrays), list(value.shape) if isinstance(value, np.ndarray) else [len(value)])
            arrays.extend(value.astype("<f8").tobytes() if isinstance(value, np.ndarray) else value)
            return array
        if isinstance(value, EventTable):
            return value.name
        if isinstance(value, Field) and value.levels is not None:
            return msgspec.structs.replace(value, levels=None)
        return repr(value) if isinstance(value, float) and not math.isfinite(value) else value

    def attributes(node: Expr) -> dict[str, Any]:
        attrs = {key: encode(value) for key, value in node.attrs.items()}
        return {**attrs, "kind": node.kind} if node.op == "const" else attrs

    document = _Document(
        format=FORMAT,
        nodes=[(node.op, node.step, [place[arg] for arg in node.args], attributes(node)) for node in place],
        features=[(c.name, place[c.expr], c.labels) for c in program.features],
        checks=[
            (c.step, c.column, place[c.value], place[c.when], c.reason, c.guards is None)
            for c in program.checks
        ],
        steps=program.steps,
        ids=program.ids,
        target=program.target,
        truth=None if program.truth is None else place[program.truth],
        target_inverse=None if program.target_inverse is None else place[program.target_inverse],
        inverse=[(c.name, place[c.expr], c.labels) for c in program.inverse],
        facts=dict(program.facts),
        watches=[(w.step, w.column, place[w.when], w.reason, w.share) for w in program.watches],
        baseline=program.baseline,
        monitored=[(c.name, place[c.expr], c.labels) for c in program.monitored],
        choices=None if program.choices is None else SavedChoices.of(program.choices, place),
        events={name: encode(to_bytes(table.program)) for name, table in event_tables(roots).items()},
    )
    return archive.pack(msgspec.json.encode(document, enc_hook=lambda value: value.tolist()), bytes(arrays))


def from_bytes(data: bytes, nested: bool = False) -> Program:
    """Rebuild a program, or say what is wrong with the bytes. That of an event table is `nested` in another."""
    text, arrays = archive.unpack(data)
    try:
        version = msgspec.json.decode(text, type=_Version).format
        if version > FORMAT:
            raise PreplineError(
                f"it has format {version}, and this prepline reads up to format {FORMAT}. Upgrade prepline"
            )
        document = msgspec.json.decode(text, type=_Document)
        if nested and document.events:
            raise ValueError("an event table has events of its own")
        return _program(document, _Arrays(arrays))
    except PreplineError:
        raise
    except RecursionError as error:
        raise PreplineError("it is nested too deeply") from error
    except (ValueError, TypeError, LookupError, OverflowError, msgspec.DecodeError) as error:
        raise PreplineError(f"its program is malformed ({str(error)[:200]})") from error


def _program(document: _Document, arrays: _Arrays) -> Program:
    msgspec.convert(document.facts, _Facts)
    for name, array in document.events.items():
        own = from_bytes(blob(arrays.decode(array, blob)), nested=True)
        arrays.events[name] = EventTable(name, own, unbound=tuple(document.events))
    nodes: list[Expr] = []
    for op, step, args, attrs in document.nodes:
        if step >= len(document.steps):
            raise ValueError("a node belongs to no step")
        nodes.append(node := _node(op, [nodes[arg] for arg in args], attrs, arrays))
        if not args:
            node.step = step
        assign_step([node], step)
    if sum(node.width for node in nodes if node.lanewise) > MAX_LANES:
        raise PreplineError(f"its blocks compute more than {MAX_LANES:,} values for each row")
    _limit_joined_text(nodes)
    for table in arrays.events.values():
        require_columns_read(nodes, table)

    def columns(entries: _Columns) -> tuple[Column, ...]:
        if any(labels and len(labels) != nodes[index].width for _, index, labels in entries):
            raise ValueError("a block has the wrong number of names")
        return tuple(Column(name, nodes[index], labels) for name, index, labels in entries)

    checks = tuple(
        Check(step, column, nodes[value], nodes[when], reason, None if declared else nodes[value])
        for step, column, value, when, reason, declared in document.checks
    )
    watches = tuple(
        Watch(step, name, nodes[when], why, share) for step, name, when, why, share in document.watches
    )
    conditions: list[Check | Watch] = [*checks, *watches]
    wide = [c.when for c in checks if not c.when.lanewise] + [w.when for w in watches]
    if any(x.width for x in wide) or any(
        c.when.kind != BOOLEAN or c.step >= len(document.steps) for c in conditions
    ):
        raise ValueError("a check is not a condition of a step")
    if not all(_tests_its_input(check) for check in checks if check.step == CONTRACT):
        raise ValueError("a check of the contract does not test its column")
    program = Program(
        features=columns(document.features),
        checks=checks,
        steps=document.steps,
        ids=document.ids,
        target=document.target,
        truth=None if document.truth is None else nodes[document.truth],
        target_inverse=None if document.target_inverse is None else nodes[document.target_inverse],
        recover=partial(tuple, columns(document.inverse)),
        facts=document.facts,
        watches=watches,
        measure=partial(tuple, document.baseline),
        monitored=columns(document.monitored),
        choices=None if document.choices is None else document.choices.restored(nodes),
    )
    _require_described(program, nodes)
    if program.width > MAX_FEATURES:
        raise PreplineError(f"it has more than {MAX_FEATURES:,} features")
    return Lookups(program).completed()


def _require_described(program: Program, nodes: list[Expr]) -> None:
    """Each column of the baseline must be one input or output of the program."""
    names = {column.name for column in program.monitored if not column.expr.width}
    for node in nodes:
        if node.op in ("input", "input_block"):
            names.update(node.attrs["names"] if node.width else [node.attrs["field"].name])
    if len(names.intersection(column.name for column in program.baseline)) < len(program.baseline):
        raise ValueError("its baseline describes a column twice, or one that it does not have")


def _tests_its_input(check: Check) -> bool:
    value, when = check.value, check.when
    named = value.op == "input_block" or (value.op == "input" and value.attrs["field"].name == check.column)
    return named and when.op == "is_invalid" and when.args[0] is value


def _node(op: str, args: list[Expr], attrs: dict[str, Any], arrays: _Arrays) -> Expr:
    if op == "const":
        kind: Kind = msgspec.convert(attrs["kind"], Kind)
        if kind not in FLOATS and not isinstance(attrs["value"], str | None):
            raise ValueError("a constant is not of its kind")
        return constant(attrs["value"], kind)
    if op not in PRIMITIVES or PRIMITIVES[op].training_only:
        raise PreplineError(f"it uses the operation {quote(op)}, which this prepline lacks. Upgrade prepline")
    primitive = PRIMITIVES[op]
    return primitive(*args, **{k: arrays.decode(v, primitive.attrs[k]) for k, v in attrs.items()})


def _limit_joined_text(nodes: Iterable[Expr]) -> None:
    """Each join of a text with itself doubles it, so a few dozen nodes could fill any memory."""
    lengths: dict[Expr, int] = {}
    for node in nodes:
        if node.kind in FLOATS:
            continue
        held = node.attrs["values"] if node.op == "text_element" else [node.value]
        parts = [lengths.get(arg, _USUAL_TEXT) for arg in node.args] + [len(text) for text in held if text]
        lengths[node] = sum(parts) if node.op == "concat" else max(parts, default=_USUAL_TEXT)
        if node.op == "concat" and lengths[node] > MAX_JOINED:
            raise PreplineError(f"it joins texts into one of more than {MAX_JOINED:,} characters")
