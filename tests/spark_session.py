"""One Spark session for all tests, with two real executor processes on loopback.

Import the fixture where it is needed: `from tests.spark_session import spark  # noqa: F401`.
"""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

import prepline as pp


@pytest.fixture(scope="session")
def spark():
    pytest.importorskip("pyspark", reason="PySpark is not installed; it is in the extra `spark`")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later, and there is no java on the PATH")
    return start_cluster()


@cache  # Each module that imports the fixture gets its own copy of it, and they must share one cluster.
def start_cluster(quick_start=True):
    """`quick_start` leaves out Java's optimizing compiler, which short jobs do not repay."""
    import pyspark
    from pyspark.sql import SparkSession

    scratch = Path(tempfile.mkdtemp(prefix="prepline-spark-"))
    # Workers write under Spark's home, so they get one of links to the installed files.
    home = scratch / "home"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    (home / "RELEASE").touch()
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.executorEnv.PYTHONPATH": os.pathsep.join(
            str(Path(file).parents[1]) for file in (__file__, pp.__file__)
        ),
    }
    for role in ("driver", "executor") if quick_start else ():
        settings[f"spark.{role}.extraJavaOptions"] = "-XX:TieredStopAtLevel=1"
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    atexit.register(session.stop)
    return session
