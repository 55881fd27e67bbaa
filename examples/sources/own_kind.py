"""A kind of source of one's own: each section of an INI file is a record.

A package makes it known in its pyproject.toml:

    [project.entry-points."prefect_readback.sources"]
    ini = "own_kind:Ini"
"""

import configparser
from collections.abc import Mapping, Sequence

from prefect_readback.verifiers import (
    CannotRead,
    Collector,
    LocalPath,
    ReadContext,
    Reader,
    Record,
    Source,
)


class Ini(Source):
    path: LocalPath

    def reader(self, context: ReadContext) -> "IniReader":
        return IniReader(self, context)


class IniReader(Reader[Ini]):
    async def fetch(self, query: Ini, values: Mapping[str, str]) -> Sequence[Record]:
        parser = configparser.ConfigParser(interpolation=None)
        # `read` passes over a missing file, which must not look like an empty one.
        if not parser.read(query.path, encoding="utf-8"):
            raise CannotRead(f"{query.path} is not there")
        collector = Collector(query)
        collector.add_rows({"id": name, **parser[name]} for name in parser.sections())
        return collector.records
