"""Images, documents and the like. Nothing here fetches anything."""

from base64 import b64decode, b64encode
from typing import Final
from urllib.parse import unquote_to_bytes

from dialects._json.values import Json
from dialects._requests.conversation import Media
from dialects._requests.fields import Refused, stored

PDF: Final = "application/pdf"
IMAGES: Final = ("image/png", "image/jpeg", "image/gif", "image/webp")
ANY_IMAGE: Final = "image/*"

_BY_SUFFIX = {mime.partition("/")[2]: mime for mime in (*IMAGES, PDF)} | {
    "jpg": "image/jpeg",
    "txt": "text/plain",
    "md": "text/markdown",
    "csv": "text/csv",
}
_BY_FIRST_BYTES = dict(zip(("iVBOR", "/9j/", "R0lGOD", "UklGR"), IMAGES, strict=True))
_SYNONYMS = {"image/jpg": "image/jpeg", "audio/x-wav": "audio/wav", "audio/mp3": "audio/mpeg"}
_STORES = ("gs://", "https://generativelanguage.googleapis.com/")


def inline(source: Json, mime: str, data: str, name: str = "") -> Media:
    """`mime` may be `ANY_IMAGE`. Google's SDK sends base64 in the URL-safe alphabet."""
    if not data:
        raise Refused(source, None, "it has no data")
    data = data.replace("-", "+").replace("_", "/").replace("\n", "").replace("\r", "")
    if mime == ANY_IMAGE:
        mime = image_mime(data, "image/jpeg")
    return Media(source, _plain(mime), data + "=" * (-len(data) % 4), name=name)


def at_url(source: Json, url: str, likely: str, name: str = "") -> Media:
    """A `data:` URL says what it holds. Any other holds what its suffix says, or else `likely`."""
    if url[:5].lower() != "data:":
        return linked(source, url, mime_of(url.partition("?")[0], likely), name)
    head, _, data = url[5:].partition(",")
    if not head.lower().endswith(";base64"):
        data = b64encode(unquote_to_bytes(data)).decode()
    mime = _plain(head)
    return inline(source, likely if mime in ("", "application/octet-stream") else mime, data, name)


def linked(source: Json, url: str, mime: str, name: str = "") -> Media:
    if url.startswith(_STORES):
        raise stored(source, None)
    if not url[:8].lower().startswith(("http://", "https://")):
        raise Refused(source, None, "expected a data: URL, or one of http or https")
    return Media(source, "image/jpeg" if mime == ANY_IMAGE else _plain(mime), url=url, name=name)


def image_mime(data: str, likely: str) -> str:
    return next((mime for start, mime in _BY_FIRST_BYTES.items() if data.startswith(start)), likely)


def mime_of(file_name: str, likely: str) -> str:
    mime = _BY_SUFFIX.get(file_name.rpartition(".")[2].lower(), likely)
    return likely if likely == ANY_IMAGE and mime not in IMAGES else mime


def of_text(source: Json, text: str, name: str) -> Media:
    return Media(source, "text/plain", b64encode(text.encode()).decode(), name=name)


def is_text(media: Media) -> bool:
    return not media.url and (media.mime.startswith("text/") or media.mime == "application/json")


def text_in(media: Media) -> str:
    try:
        return b64decode(media.data, validate=True).decode()
    except ValueError:
        raise Refused(media.source, None, "expected UTF-8 text in base64") from None


def titled_text(media: Media) -> str:
    """A text document, for a target that has no such part."""
    return f"{media.name}\n\n{text_in(media)}" if media.name else text_in(media)


def as_url(media: Media) -> str:
    return media.url or f"data:{media.mime};base64,{media.data}"


def no_place(media: Media, target: str) -> Refused:
    how = " by URL, and nothing is fetched" if media.url else ""
    return Refused(media.source, None, f"{target} takes no {media.mime[:60]!a}{how}")


def _plain(mime: str) -> str:
    mime = mime.partition(";")[0].strip().lower()
    return _SYNONYMS.get(mime, mime)
