"""The files that sum up an output folder."""

from pathlib import Path

from crackkeras.reporting.geojson import write_geojson


def write_summaries(out: Path) -> None:
    """Write the tables, the report and, for georeferenced inputs, the GeoJSON, from the folder alone."""
    from crackkeras.reporting.report import write_report
    from crackkeras.reporting.tables import write_tables

    write_tables(out)
    write_geojson(out)
    write_report(out)
