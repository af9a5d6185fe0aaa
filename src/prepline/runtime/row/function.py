"""Apply a program to one row, with straight-line Python generated from it.

There are two functions. The quick one remembers what it computed for each category, tests all checks at
once, and gives up at any doubt. The exact one, made only when needed, runs the checks in order.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from prepline.algorithms.values import EXACT
from prepline.errors import PreplineError, Rejected
from prepline.program import CATEGORY, NUMBER, Expr, Program
from prepline.program.domain import sufficient
from prepline.program.graph import dictionary_sources, walk
from prepline.program.program import CONTRACT
from prepline.runtime.contract.values import reader, require_columns
from prepline.runtime.reasons import FLOAT32_LIMIT, require_numbers, too_large_for_float32, verdict
from prepline.runtime.rules.source import Source

# The most values remembered for one column, the longest text among them, and the widest block.
_MEMO_SIZE, _MEMO_TEXT, _MEMO_WIDTH = 4096, 200, 128
# Terms in one sum, since Python's compiler recurses over them.
_TERMS = 100


class _Memo(dict[Any, Any]):
    """What depends on one category input alone, by the value that came in."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        result = self._compute(key)
        # As keys, 0 and 1 equal False and True, which are other categories. So may a huge float be.
        plain = (
            len(key) <= _MEMO_TEXT
            if type(key) is str
            else key is None or (type(key) is int and 1 < key < EXACT)
        )
        if plain and len(self) < _MEMO_SIZE:
            self[key] = result
        return result


class RowRuntime:
    """One program, for one dtype."""

    def __init__(self, program: Program, dtype: np.dtype[Any]) -> None:
        require_numbers(program.features)
        self._program, self._dtype = program, dtype
        self._outputs = [column.expr for column in program.features]
        self.quick = self._generate_quick()

    def exact(self, row: Any) -> np.ndarray:
        """The row's features, or the error that says why it has none."""
        if not hasattr(row, "keys") or getattr(row, "ndim", 1) != 1:
            raise PreplineError(f"apply_row takes a mapping of names to values, not a {type(row).__name__}.")
        require_columns(self._program.contract, row, list(row.keys()))
        try:
            result = self._exact(row)
        except (OverflowError, struct.error) as error:
            raise too_large_for_float32() from error
        if isinstance(result, np.ndarray):
            return result
        check, value = result
        shown, reason = verdict(check, row[check.column] if check.step == CONTRACT else value)
        raise Rejected(None, self._program.label(check.step), check.column, shown, reason)

    @cached_property
    def _exact(self) -> Callable[[Mapping[str, Any]], Any]:
        source = Source()
        order = walk(self._program.roots)
        self._read(source, [node for node in order if node.op == "input"], {})
        source.compute(order)
        for check in self._program.checks:
            when, value = source.name(check.when), source.name(check.value)
            source.lines.append(f"if {when} == 1.0: return {source.bind(check)}, {value}")
        self._write(source, {})
        return source.function(["row"])

    def _generate_quick(self) -> Callable[[Mapping[str, Any]], np.ndarray | None]:
        conditions = sufficient([check.when for check in self._program.checks])
        chains = _chains(walk([*self._outputs, *conditions]))
        owner = {node: chain[0] for chain in chains for node in chain}
        # A sum is finite only if all its terms are, so one test serves the values that are never missing.
        summed = {w: w.args[0] for w in conditions if w.op == "is_invalid" and w not in owner}
        summed = {when: node for when, node in summed.items() if not node.nullable and node.kind == NUMBER}
        tested = [when for when in conditions if when not in summed]
        order = walk([*self._outputs, *tested, *summed.values()], stop=owner.__contains__)
        shared = {arg for node in order if node not in owner for arg in node.args}

        source = Source()
        # A defaultdict would make up an absent value, and store it.
        source.lines.append("if type(row) is not dict and hasattr(row, '__missing__'): return")
        packed = {
            node: f"p{place}"
            for place, node in enumerate(self._outputs)
            if node in owner and 0 < node.width <= _MEMO_WIDTH
        }
        plain = shared | (set(self._outputs) - set(packed))
        memos = {}
        for chain in chains:
            results, blocks = [n for n in chain if n in plain], [n for n in chain if n in packed]
            memo = _Memo(self._chain(chain, [w for w in tested if owner.get(w) is chain[0]], results, blocks))
            targets = "".join(f"{name}, " for name in [*map(source.name, results), *map(packed.get, blocks)])
            memos[chain[0]] = f"({targets}) = {source.bind(memo)}[{source.name(chain[0])}]"
        self._read(source, [node for node in order if node.op == "input" and node not in owner], memos)
        source.compute(node for node in order if node not in owner)
        source.lines += [f"if {source.name(when)} == 1.0: return" for when in tested if when not in owner]
        terms = [source.name(node) for node in summed.values()]
        for start in range(0, len(terms), _TERMS):
            source.lines.append(f"if ({' + '.join(terms[start : start + _TERMS])}) * 0.0: return")
        self._write(source, packed)
        return source.function(["row"])

    def _chain(
        self, chain: list[Expr], tested: list[Expr], results: list[Expr], blocks: list[Expr]
    ) -> Callable[[Any], Any]:
        """The function behind a memo. It gives None for a rejected value, which cannot be unpacked."""
        source = Source()
        source.lines.append(
            f"{source.name(chain[0])} = {source.bind(reader(chain[0].attrs['field']))}(value)"
        )
        source.compute(chain)
        source.lines += [f"if {source.name(when)} == 1.0: return" for when in tested]
        parts = [source.name(node) for node in results]
        parts += [f"{source.bind(self._packer(node))}({source.name(node)})" for node in blocks]
        source.lines.append(f"return ({''.join(f'{part}, ' for part in parts)})")
        return source.function(["value"])

    def _packer(self, node: Expr) -> Callable[[Any], bytes]:
        def pack(block: Any) -> bytes:
            out = np.zeros(node.width, self._dtype)
            _put(out, 0, block)
            return out.tobytes()

        return pack

    def _read(self, source: Source, inputs: Sequence[Expr], memos: Mapping[Expr, str]) -> None:
        fields = {node: node.attrs["field"] for node in [*inputs, *memos]}
        if required := {source.name(node): f.name for node, f in fields.items() if not f.optional}:
            source.lines.append(f"{', '.join(required)} = {source.bind(itemgetter(*required.values()))}(row)")
        for node, field in fields.items():
            name = source.name(node)
            if field.optional:
                source.lines.append(f"{name} = row.get({source.bind(field.name)})")
            if node in memos:
                source.lines.append(memos[node])
                continue
            read = f"{source.bind(reader(field))}({name})"
            if field.kind == NUMBER and not field.markers:
                exact = f"type({name}) is int and -{EXACT} < {name} < {EXACT}"
                convert = f"nan if {name} is None else float({name}) if {exact} else {read}"
                source.lines.append(f"if type({name}) is not float: {name} = {convert}")
            else:
                source.lines.append(f"{name} = {read}")

    def _write(self, source: Source, packed: Mapping[Expr, str]) -> None:
        layout, values, blocks, start = ["="], [], [], 0
        for node in self._outputs:
            if not node.width or node in packed:
                layout.append(f"{node.width * self._dtype.itemsize}s" if node.width else self._dtype.char)
                values.append(packed.get(node) or source.name(node))
            else:
                layout.append(f"{node.width * self._dtype.itemsize}x")
                blocks.append(f"{source.bind(_put)}(out, {start}, {source.name(node)})")
            start += node.width or 1
        pack = source.bind(struct.Struct("".join(layout)).pack_into)
        source.lines.append(f"out = {source.bind(np.empty)}({start}, {source.bind(self._dtype)})")
        source.lines += [f"{pack}(out, 0, {', '.join(values)})", *blocks, "return out"]


def _put(out: np.ndarray, start: int, block: Any) -> None:
    if isinstance(block, dict):
        if out.itemsize == 4 and any(abs(value) >= FLOAT32_LIMIT for value in block.values()):
            raise OverflowError
        for index, value in block.items():
            out[start + index] = value
    elif out.itemsize == 4 and np.fmax.reduce(np.abs(block)) >= FLOAT32_LIMIT:
        raise OverflowError
    else:
        out[start : start + len(block)] = block


def _chains(order: Sequence[Expr]) -> list[list[Expr]]:
    """For each category input, itself and then the nodes that are worth remembering by its value."""
    sources = dictionary_sources(
        order,
        starts=lambda node: node.op == "input" and node.kind == CATEGORY,
        follows=lambda node: not node.primitive.costly and (node.width <= _MEMO_WIDTH or node.sparse),
    )
    chains: dict[Expr, list[Expr]] = defaultdict(list)
    for node, source in sources.items():
        chains[source].append(node)
    return list(chains.values())
