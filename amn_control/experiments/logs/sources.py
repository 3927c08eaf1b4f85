"""Opening a file or folder as the kind of log that it is."""

from pathlib import Path

from amn_control.experiments.logs.bag import Bag, is_bag
from amn_control.experiments.logs.csv_file import CsvFile, any_header, known_header
from amn_control.experiments.logs.echo import Echo, echo_form
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.table import ContentError, Source
from amn_control.experiments.logs.text import first_lines


def open_source(path: Path, options: LogOptions) -> Source:
    is_parquet = path.suffix.lower() == ".parquet"
    near = [path, *path.resolve().parents[:3]] if is_parquet else [path]
    dataset = next((folder for folder in near if (folder / "meta/info.json").is_file()), None)
    if dataset or is_parquet:
        from amn_control.experiments.logs.parquet import LeRobot, ParquetFiles

        files = [path] if is_parquet else sorted(path.glob("data/**/*.parquet"))
        return LeRobot(dataset, files, options) if dataset else ParquetFiles(files, options)
    if is_bag(path):
        if options.columns or "time" in options.units:
            raise ContentError(
                "--column and the unit of time are for tables. For a bag, give --state-topic, "
                "--command-topic or --rate"
            )
        return Bag(path, options.interface)
    lines = first_lines(path)
    if header := known_header(lines):
        return CsvFile(path, header, options)
    if not options.columns and (form := echo_form(lines)):
        return Echo(path, form, options)
    return CsvFile(path, any_header(lines), options)
