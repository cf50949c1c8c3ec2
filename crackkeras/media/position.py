"""Where a photo was taken."""

from pathlib import Path

from PIL import ExifTags, Image


def read_position(path: Path) -> dict[str, float] | None:
    """The `latitude` and `longitude` in a photo's EXIF, in degrees north and east, or None without a fix."""
    try:
        with Image.open(path) as image:
            # The PNG reader's own getexif would decode every pixel to look past them.
            gps = Image.Image.getexif(image).get_ifd(ExifTags.IFD.GPSInfo)
        latitude = _degrees(gps[ExifTags.GPS.GPSLatitude], gps[ExifTags.GPS.GPSLatitudeRef], "NS")
        longitude = _degrees(gps[ExifTags.GPS.GPSLongitude], gps[ExifTags.GPS.GPSLongitudeRef], "EW")
    except Exception:  # EXIF is absent or damaged in many ways, and none of them spoils the photo.
        return None
    # Without a fix, cameras write zeros, 0/0, or the status V.
    has_fix = (latitude or longitude) and gps.get(ExifTags.GPS.GPSStatus) != "V"
    if not (has_fix and abs(latitude) <= 90 and abs(longitude) <= 180):
        return None
    return {"latitude": round(latitude, 7), "longitude": round(longitude, 7)}


def _degrees(parts: tuple[float, ...], hemisphere: str, hemispheres: str) -> float:
    sign = (1, -1)[hemispheres.index(hemisphere.strip()[0].upper())]
    return sign * sum(abs(float(part)) / 60**place for place, part in enumerate(parts))
