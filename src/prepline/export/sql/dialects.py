"""The table of rules for each SQL engine. In a template, `{0}` and `{1}` stand for the arguments."""

from __future__ import annotations

from prepline.algorithms.levels import SPACES
from prepline.export.sql.dialect import Dialect


def _parts(find: str) -> dict[str, str]:
    """The text before and after the first separator, given the SQL that finds it."""
    return {
        "before": f"CASE WHEN {find} > 0 THEN SUBSTR({{0}}, 1, {find} - 1) ELSE {{0}} END",
        "after": f"CASE WHEN {find} > 0 THEN SUBSTR({{0}}, {find} + LENGTH({{1}})) END",
    }


def _aggregate(function: str) -> str:
    """PostgreSQL has few functions of an array, but it can aggregate one's items."""
    return f"CASE WHEN {{0}} IS NOT NULL THEN (SELECT CAST({function} AS FLOAT8) FROM UNNEST({{0}}) AS u(item)) END"


def _postgres_type(*names: str) -> str:
    return "PG_TYPEOF({0}) IN (" + ", ".join(f"'{name}'::REGTYPE" for name in names) + ")"


_ESCAPED_SPACES = "'" + "".join(f"\\u{ord(each):04x}" for each in SPACES) + "'"
_SPACE_CODES = ", ".join(str(ord(each)) for each in SPACES)
# These hold in every engine. Each gives NULL, and never an error or NaN, for input out of its domain.
_STANDARD = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "CASE WHEN {1} <> 0 THEN {0} / {1} END",
    "power": "CASE WHEN {0} > 0 OR ({0} = 0 AND {1} >= 0) OR ({0} < 0 AND {1} = FLOOR({1})) THEN POWER({0}, {1}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "exp": "EXP({0})",
    "sin": "CASE WHEN ABS({0}) < {inf} THEN SIN({0}) END",
    "cos": "CASE WHEN ABS({0}) < {inf} THEN COS({0}) END",
    "arcsin": "CASE WHEN ABS({0}) <= 1 THEN ASIN({0}) END",
    "arccos": "CASE WHEN ABS({0}) <= 1 THEN ACOS({0}) END",
    "arctan2": "ATAN2({0} + 0e0, {1} + 0e0)",
    "latitude": "CASE WHEN ABS({0}) <= 90 THEN {0} END",
    "floor": "FLOOR({0})",
    "absolute": "ABS({0})",
    # LEAST and GREATEST would skip a NULL.
    "minimum": "CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END",
    "maximum": "CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END",
    "less": "({0} < {1})",
    "at_most": "({0} <= {1})",
    "equal": "({0} = {1})",
    "negate": "(NOT {0})",
    "both": "({0} AND {1})",
    "either": "({0} OR {1})",
    "is_missing": "({0} IS NULL)",
    "is_invalid": "COALESCE(ABS({0}) = {inf}, FALSE)",
    "where": "CASE {0} WHEN TRUE THEN {1} WHEN FALSE THEN {2} END",
    "fill": "COALESCE({0}, {1})",
    "contains": "(REPLACE({0}, {1}, '') <> {0})",
    "starts_with": "(SUBSTR({0}, 1, LENGTH({1})) = {1})",
    "ends_with": "(SUBSTR({0}, ABS(LENGTH({0}) - LENGTH({1})) + 1) = {1})",
    "whole_text": "CASE WHEN {0} = FLOOR({0}) AND ABS({0}) < 9223372036854775808e0 "
    "THEN CAST(CAST({0} AS BIGINT) AS {text}) END",
    "trim": "TRIM({0})",
    "outer_trim": f"TRIM({{0}}, {_ESCAPED_SPACES})",
    "has_any": "(TRANSLATE({0}, {1}, '') <> {0})",
    # A column's collation may ignore case, accents or spaces, and would merge categories.
    "uncollated": "COLLATE({0}, '')",
    "without_zeros": "RTRIM(RTRIM({0}, '0'), '.')",
    "lower": "LOWER({0})",
    "translate": "TRANSLATE({0}, {1}, {2})",
    "length": "CAST(LENGTH({0}) AS {double})",
    "digits": "CAST({0} AS {double})",
    "strip": "CASE WHEN {0} <> '' THEN NULLIF(TRIM({0}, {1}), '') END",
    **_parts("INSTR({0}, {1})"),
    "earlier": "LEAST({0}, {1})",
    "table": "({1}) AS (VALUES\n{0}\n)",
}
# For engines that raise an error where IEEE arithmetic gives zero or infinity.
_RAISING = {
    "exp": "CASE WHEN {0} > 709.782712893384 THEN {inf} WHEN {0} < -708 THEN 0 ELSE EXP({0}) END",
    "power": "CASE WHEN {0} = 0 THEN CASE WHEN {1} >= 0 THEN POWER({0}, {1}) END "
    "WHEN {0} < 0 AND {1} <> FLOOR({1}) THEN NULL WHEN {1} = 0 OR ABS({0}) = 1 THEN POWER({0}, {1}) "
    "WHEN {1} * LN(ABS({0})) < -708 THEN 0 "
    "WHEN {1} * LN(ABS({0})) > 709.782712893384 THEN POWER(SIGN({0}), {1}) * {inf} ELSE POWER({0}, {1}) END",
    "exact_whole": "CASE WHEN ABS({0}) < {inf} THEN CAST(CAST({0} * 1024 AS BIGINT) AS {double}) / 1024 END",
}
_REMAINDER = {"remainder": "CASE WHEN {1} <> 0 AND ABS({0}) < {inf} THEN {0} % {1} END"}
_SPACE = "CHR(32) || CHR(9) || CHR(10) || CHR(13) || CHR(160)"
_NUMBER = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$"
# Only days and times that exist, since PostgreSQL has no cast that gives NULL for the others.
_FOURTH = "(0[48]|[2468][048]|[13579][26])"
_DAY = (
    "(([1-9][0-9]{{3}}|0[1-9][0-9]{{2}}|00[1-9][0-9]|000[1-9])-"
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    f"|([0-9][0-9]{_FOURTH}|{_FOURTH}00)-02-29)"
)
_MINUTE, _SECOND = "[T ]([01][0-9]|2[0-3]):[0-5][0-9]", ":[0-5][0-9]([.][0-9]{{1,20}})?"
_DATE = f"^{_DAY}({_MINUTE}({_SECOND})?)?$"
# PostgreSQL fails on an offset of 16 hours or more, which no zone has.
_INSTANT = f"^{_DAY}{_MINUTE}{_SECOND}(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)$"
# SQLite would take February 30 for a day in March.
_SQLITE_DAY = "DATE(SUBSTR({0}, 1, 10), '+0 days') = SUBSTR({0}, 1, 10)"


_ALL = [
    Dialect(
        "duckdb",
        "DuckDB",
        "DOUBLE",
        "VARCHAR",
        _STANDARD
        | _REMAINDER
        | {
            "hash_md5": "CAST('0x' || SUBSTR(MD5({0}), 1, 15) AS BIGINT)",
            "first_group": "NULLIF(REGEXP_EXTRACT({0}, {1}, 1), '')",
            "replace_all": "REGEXP_REPLACE({0}, {1}, {2}, 'g')",
            "re2_group": "REGEXP_EXTRACT({0}, {1}, CAST({2} AS INTEGER))",
            "re2_search": "REGEXP_MATCHES({0}, {1})",
            "each": "LIST_TRANSFORM({0}, lambda item: {each})",
            "split": "STRING_SPLIT({0}, {1})",
            "item_at": "LIST_EXTRACT({0}, CAST({1} AS BIGINT))",
            "count_of": "CAST(LEN(LIST_FILTER({0}, lambda item: item = {1})) AS DOUBLE)",
            "list_length": "CAST(LIST_COUNT({0}) AS DOUBLE)",
            "list_distinct": "CAST(LIST_UNIQUE({0}) AS DOUBLE)",
            **{f"list_{name}": f"LIST_{name.upper()}({{0}})" for name in ("sum", "min", "max")},
            "to_text": "CASE WHEN {0} = FLOOR({0}) AND ABS({0}) < 1e21 "
            "THEN CAST(CAST({0} AS HUGEINT) AS VARCHAR) ELSE CAST({0} AS VARCHAR) END",
            "is_text": "(TYPEOF({0}) = 'VARCHAR' OR TYPEOF({0}) LIKE 'ENUM%')",
            "is_float": "TYPEOF({0}) IN ('DOUBLE', 'FLOAT')",
            "is_number": "(TYPEOF({0}) IN ('DOUBLE', 'FLOAT') OR TYPEOF({0}) LIKE 'DECIMAL(%)')",
            "is_typed": "NOT (TYPEOF({0}) = 'VARCHAR' OR TYPEOF({0}) LIKE 'ENUM%')",
            "is_clock": "TYPEOF({0}) LIKE 'TIME%'",
            "is_foreign": "(TYPEOF({0}) IN ('INTERVAL', 'BLOB') OR TYPEOF({0}) LIKE '%ZONE' OR TYPEOF({0}) LIKE '%]' "
            "OR TYPEOF({0}) LIKE 'STRUCT%' OR TYPEOF({0}) LIKE 'MAP%')",
            "uncollated": "DECODE(ENCODE({0}))",
            # Trimming is slow, and few texts need it.
            "outer_trim": "CASE WHEN ASCII({0}) BETWEEN 33 AND 126 AND ASCII(RIGHT({0}, 1)) BETWEEN 33 AND 126 "
            f"THEN {{0}} ELSE TRIM({{0}}, DECODE(UNHEX('{SPACES.encode().hex()}'))) END",
            "has_any": "REGEXP_MATCHES({0}, '[' || {1} || ']')",
            "is_instant": "TYPEOF({0}) = 'TIMESTAMP WITH TIME ZONE'",
            "is_nan": "ISNAN({0})",
            "trim": f"TRIM({{0}}, {_SPACE})",
            "parse_number": f"CASE WHEN REGEXP_MATCHES({{0}}, '{_NUMBER}') THEN TRY_CAST({{0}} AS DOUBLE) END",
            "parse_date": f"CASE WHEN REGEXP_MATCHES({{0}}, '{_DATE}') "
            "THEN EPOCH_US(TRY_CAST({0} AS TIMESTAMP)) END",
            "parse_instant": f"CASE WHEN REGEXP_MATCHES({{0}}, '{_INSTANT}') "
            "THEN EPOCH_US(TRY_CAST({0} AS TIMESTAMPTZ)) END",
            "wall_clock": "EPOCH_US(TRY_CAST({0} AS TIMESTAMP))",
            "instant": "EPOCH_US(TRY_CAST({0} AS TIMESTAMPTZ))",
        },
    ),
    Dialect(
        "sqlite",
        "SQLite",
        "REAL",
        "TEXT",
        _STANDARD
        | {
            "remainder": "MOD({0}, {1})",
            "earlier": "MIN({0}, {1})",
            "is_text": "TYPEOF({0}) = 'text'",
            "is_float": "TYPEOF({0}) = 'real'",
            "is_number": "TYPEOF({0}) = 'real'",
            "is_typed": "TYPEOF({0}) <> 'text'",
            "is_foreign": "TYPEOF({0}) = 'blob'",
            "uncollated": "({0}) COLLATE BINARY",
            "outer_trim": f"TRIM({{0}}, CHAR({_SPACE_CODES}))",
            "has_any": "({0} GLOB '*[' || {1} || ']*')",
            "is_nan": "FALSE",
            "trim": "TRIM({0}, CHAR(32, 9, 10, 13, 160))",
            # A cast reads '12abc' as 12. A comparison converts text only if all of it is a number.
            "parse_number": "CASE WHEN {0} = CAST({0} AS REAL) THEN CAST({0} AS REAL) END",
            "parse_date": f"CASE WHEN {_SQLITE_DAY} "
            "AND SUBSTR({0}, 12) NOT GLOB '*[^0-9:.]*' THEN STRFTIME('%s', SUBSTR({0}, 1, 19)) * 1000000 "
            "+ CAST(ROUND(CAST(SUBSTR({0}, 20, 7) AS REAL) * 1e6) AS INTEGER) END",
            "wall_clock": "NULL",
            "parse_instant": f"CASE WHEN {_SQLITE_DAY} AND SUBSTR({{0}}, 11) GLOB '[T ]??:??:??*' "
            "AND SUBSTR({0}, 12, 2) < '24' AND ({0} GLOB '*[0-9]Z' OR {0} GLOB '*[0-9][+-]??:??') "
            "AND JULIANDAY({0}) IS NOT NULL THEN STRFTIME('%s', SUBSTR({0}, 1, 19) "
            "|| LTRIM(SUBSTR({0}, 20), '.0123456789')) * 1000000 "
            "+ CAST(ROUND(CAST('0' || SUBSTR({0}, 20, 7) AS REAL) * 1e6) AS INTEGER) END",
        },
        infinity="9e999",
        barrier="LIMIT -1 OFFSET 0",
        max_columns=2000,
    ),
    Dialect(
        "postgres",
        "PostgreSQL",
        "FLOAT8",
        "TEXT",
        _STANDARD
        | _RAISING
        | {
            "hash_md5": "CAST(CAST('x' || SUBSTR(MD5({0}), 1, 15) AS BIT(60)) AS BIGINT)",
            "strip": "NULLIF(BTRIM({0}, {1}), '')",
            "first_group": "(REGEXP_MATCH({0}, {1}))[1]",
            "replace_all": "REGEXP_REPLACE({0}, {1}, {2}, 'g')",
            **_parts("STRPOS({0}, {1})"),
            "each": "CASE WHEN {0} IS NOT NULL THEN ARRAY(SELECT {each} FROM UNNEST({0}) AS u(item)) END",
            "split": "STRING_TO_ARRAY({0}, {1})",
            "item_at": "({0})[CAST({1} AS INTEGER)]",
            "count_of": "CAST(CARDINALITY(ARRAY_POSITIONS({0}, {1})) AS FLOAT8)",
            "list_length": _aggregate("COUNT(item)"),
            "list_distinct": _aggregate("COUNT(DISTINCT item)"),
            **{f"list_{name}": _aggregate(f"{name.upper()}(item)") for name in ("sum", "min", "max")},
            # A cast from double to NUMERIC keeps 15 digits, so large values go by halves or through text.
            "to_text": "CASE WHEN ABS({0}) = {inf} THEN CASE WHEN {0} > 0 THEN 'inf' ELSE '-inf' END "
            "WHEN ABS({0}) < 1 AND {0} <> 0 OR ABS({0}) >= 1e21 THEN CAST({0} AS TEXT) "
            "WHEN {0} <> FLOOR({0}) THEN CAST(CAST(CAST({0} AS TEXT) AS NUMERIC) AS TEXT) "
            "ELSE CAST(CAST(TRUNC({0} / 4294967296) AS NUMERIC) * 4294967296 "
            "+ CAST({0} - TRUNC({0} / 4294967296) * 4294967296 AS NUMERIC) AS TEXT) END",
            "is_text": _postgres_type("text", "varchar", "bpchar"),
            "is_float": _postgres_type("float8", "float4"),
            "is_number": _postgres_type("float8", "float4", "numeric"),
            "is_typed": _postgres_type(
                "float8", "float4", "numeric", "int2", "int4", "int8", "bool", "date", "timestamp"
            ),
            "is_clock": _postgres_type("timestamp", "time"),
            "is_foreign": f"({_postgres_type('timestamptz', 'timetz', 'interval', 'bytea')} "
            "OR CAST(PG_TYPEOF({0}) AS TEXT) LIKE '%]')",
            "uncollated": '({0}) COLLATE "default"',
            # A cast drops the padding of CHAR(n), which a client is given.
            "as_text": f"CASE WHEN {_postgres_type('bpchar')} THEN CONCAT({{0}}) ELSE CAST({{0}} AS TEXT) END",
            "outer_trim": f"BTRIM({{0}}, E{_ESCAPED_SPACES})",
            "is_instant": "PG_TYPEOF({0}) = 'timestamptz'::REGTYPE",
            "is_nan": "{0} = 'NaN'",
            "trim": f"BTRIM({{0}}, {_SPACE})",
            "parse_number": f"CASE WHEN {{0}} !~ '{_NUMBER}' OR {{0}} ~ '[eE][+-]?0*[1-9][0-9]{{{{3}}}}' "
            "OR LENGTH({0}) > 1000 THEN NULL WHEN ABS(CAST({0} AS NUMERIC)) < 2.5e-324 THEN 0 "
            "WHEN ABS(CAST({0} AS NUMERIC)) <= 1.7976931348623158e308 THEN CAST({0} AS FLOAT8) END",
            "parse_date": f"CASE WHEN {{0}} ~ '{_DATE}' "
            "THEN EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMP)) * 1000000 END",
            "parse_instant": f"CASE WHEN {{0}} ~ '{_INSTANT}' "
            "THEN EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMPTZ)) * 1000000 END",
            "wall_clock": "EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMP)) * 1000000",
            "instant": "EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMPTZ)) * 1000000",
        },
        infinity="'Infinity'::FLOAT8",
        number="{}::FLOAT8",
        barrier="OFFSET 0",
        max_columns=1664,
        max_name=63,
        guards_products=True,
        unquoted=str.lower,
        folds_case=False,
    ),
    Dialect(
        "spark",
        "Spark SQL",
        "DOUBLE",
        "STRING",
        _STANDARD
        | _REMAINDER
        | {
            # FLOOR gives a 64-bit integer, and fails where that overflows.
            "floor": "CASE WHEN RINT({0}) > {0} THEN RINT({0}) - 1 ELSE RINT({0}) END",
            "whole_text": _STANDARD["whole_text"].replace("FLOOR", "RINT"),
            # Java has no value for 1 to an infinite power.
            "power": "CASE WHEN ABS({0}) = 1 AND ABS({1}) = {inf} THEN 1e0 ELSE "
            + _STANDARD["power"].replace("FLOOR", "RINT")
            + " END",
            "hash_md5": "CAST(CONV(SUBSTR(MD5({0}), 1, 15), 16, 10) AS BIGINT)",
            "strip": "NULLIF(BTRIM({0}, {1}), '')",
            "first_group": "NULLIF(REGEXP_EXTRACT({0}, {1}, 1), '')",
            "replace_all": "REGEXP_REPLACE({0}, {1}, {2})",
            "each": "TRANSFORM({0}, item -> {each})",
            # SPLIT takes a pattern, in which a backslash makes any punctuation mark stand for itself.
            "split": r"SPLIT({0}, REGEXP_REPLACE({1}, '(\\p{{Punct}})', '\\\\$1'))",
            "item_at": "TRY_ELEMENT_AT({0}, CAST({1} AS INTEGER))",
            "count_of": "CAST(ARRAY_SIZE(FILTER({0}, item -> item = {1})) AS DOUBLE)",
            "list_length": "CAST(ARRAY_SIZE(ARRAY_COMPACT({0})) AS DOUBLE)",
            "list_distinct": "CAST(ARRAY_SIZE(ARRAY_DISTINCT(ARRAY_COMPACT({0}))) AS DOUBLE)",
            "list_sum": "AGGREGATE(ARRAY_COMPACT({0}), 0e0, (total, item) -> total + item)",
            "list_min": "ARRAY_MIN({0})",
            "list_max": "ARRAY_MAX({0})",
            "is_text": "TYPEOF({0}) = 'string'",
            "is_float": "TYPEOF({0}) IN ('double', 'float')",
            "is_number": "(TYPEOF({0}) IN ('double', 'float') OR TYPEOF({0}) LIKE 'decimal%')",
            "is_typed": "TYPEOF({0}) NOT LIKE 'string%'",
            "uncollated": "CAST(CAST({0} AS BINARY) AS STRING)",
            "is_clock": "TYPEOF({0}) LIKE 'time%'",
            "is_foreign": "TYPEOF({0}) RLIKE '^(binary|interval|array|map|struct)'",
            "outer_trim": f"BTRIM({{0}}, {_ESCAPED_SPACES})",
            "without_zeros": "REGEXP_REPLACE({0}, '[.]?0*$', '')",
            "is_instant": "TYPEOF({0}) = 'timestamp'",
            "is_nan": "ISNAN({0})",
            "trim": r"BTRIM({0}, ' \t\n\r\u00a0')",
            "parse_number": f"CASE WHEN {{0}} RLIKE '{_NUMBER}' THEN TRY_CAST({{0}} AS DOUBLE) END",
            "parse_date": f"CASE WHEN {{0}} RLIKE '{_DATE}' THEN UNIX_MICROS(TRY_CAST("
            "CAST(TRY_CAST({0} AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP)) END",
            "parse_instant": f"CASE WHEN {{0}} RLIKE '{_INSTANT}' THEN UNIX_MICROS(TRY_CAST({{0}} AS TIMESTAMP)) END",
            "wall_clock": "UNIX_MICROS(TRY_CAST(CAST(CAST({0} AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP))",
            "instant": "UNIX_MICROS(TRY_CAST({0} AS TIMESTAMP))",
        },
        unfit=r"\x00|\$(?=\{)",
    ),
    Dialect(
        "bigquery",
        "BigQuery",
        "FLOAT64",
        "STRING",
        _STANDARD
        | _RAISING
        | {
            "hash_farm": "FARM_FINGERPRINT({0})",
            "hash_md5": "CAST('0x' || SUBSTR(TO_HEX(MD5({0})), 1, 15) AS INT64)",
            "table": " AS (SELECT * FROM UNNEST(ARRAY<STRUCT<{2}>>[\n{0}\n]))",
            "is_typed": "TYPEOF({0}) <> 'STRING'",
            "is_float": "TYPEOF({0}) = 'FLOAT64'",
            "is_nan": "IS_NAN({0})",
            "wall_clock": "UNIX_MICROS(CAST({0} AS TIMESTAMP))",
            "instant": "UNIX_MICROS({0})",
        },
        infinity="CAST('inf' AS FLOAT64)",
        max_name=300,
        max_length=1024 * 1024,
        mends_names=True,
        unfit=r"[^\w &%=+:'<>#|-]",
    ),
    Dialect(
        "snowflake",
        "Snowflake",
        "DOUBLE",
        "VARCHAR",
        _STANDARD
        | _RAISING
        | {
            "exact_whole": "CASE WHEN ABS({0}) < {inf} THEN CAST(CAST({0} AS NUMBER(15)) AS DOUBLE) END",
            **_parts("POSITION({1}, {0})"),
            "hash_md5": "TO_NUMBER(SUBSTR(MD5({0}), 1, 15), 'XXXXXXXXXXXXXXX')",
            "table": "({1}) AS (SELECT * FROM VALUES\n{0}\n)",
            "is_typed": "TYPEOF(TO_VARIANT({0})) <> 'VARCHAR'",
            "is_float": "TYPEOF(TO_VARIANT({0})) = 'DOUBLE'",
            "is_nan": "{0} = 'NaN'",
            "wall_clock": "DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ))",
            "instant": "DATE_PART(EPOCH_MICROSECOND, {0})",
        },
        infinity="'inf'::DOUBLE",
        number="{}::DOUBLE",
        max_name=255,
        max_values=200_000,
        unquoted=str.upper,
        folds_case=False,
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _ALL}
