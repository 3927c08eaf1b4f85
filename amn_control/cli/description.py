"""Reading a URDF or xacro file."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from pathlib import Path


def read_description(path: Path | None, mappings: Sequence[str]) -> str:
    """Return the URDF's text, with any xacro expanded; nothing without a path."""
    if not all(":=" in mapping for mapping in mappings):
        raise ValueError(f"xacro arguments look like NAME:=VALUE, unlike {' '.join(mappings)}")
    if path is None:
        if mappings:
            raise ValueError(f"{mappings[0]} is an argument for xacro, but --urdf is not given")
        return ""
    try:
        robot = ET.parse(path).getroot()
    except ET.ParseError as error:
        raise ValueError(f"{path} is not XML: {error}") from error
    text = ET.tostring(robot, encoding="unicode")
    if "xacro" not in text and path.suffix.lower() != ".xacro":
        return text

    import xacro

    try:
        arguments = dict(mapping.split(":=", 1) for mapping in mappings)
        return xacro.process_file(str(path), mappings=arguments).toxml()
    except xacro.XacroException as error:
        raise ValueError(f"xacro cannot expand {path}: {error}") from error
