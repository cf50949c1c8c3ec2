"""Tables, the report, GeoJSON and figures, made from results alone."""
