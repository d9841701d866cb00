"""This module reads a recording's camera and time from its path, by a known recorder's layout or by rule.

The rule: the camera is named by the subfolders and by what stands before the time in the file's name.
A path is read by itself, so no name depends on which other files there are.

A *layout* is one way of naming files, and a *reading* is what one path says by its layout. A *label* is the
camera's name in that reading. The patterns' named groups are explained in `stamps`.
"""

import hashlib
import re
import unicodedata
from datetime import UTC, datetime, tzinfo
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from edgegaze.audience.archive.stamps import CLOCK, DATE, PLAIN, UNIX, moments_of
from edgegaze.audience.site import MAX_NAME


class Layout(NamedTuple):
    """One way in which a recorder names its files."""

    recorder: str
    """The recorder's name. It is empty for a generic layout."""
    pattern: str
    """A regular expression for the end of a path, without the suffix.

    Of all that it matches, only the group `camera` is part of the camera's name. A file in which `sub`
    matches is a sub-stream, which repeats a main one. `summer` says whether summer time was in force.
    """
    zone: tzinfo | None = None
    """The zone of the time in the name. None if that is the recorder's own zone, or states its offset."""
    is_end: bool = False
    """Whether the time in the name is that of the file's end."""
    skipped: str = ""
    """A description of such files, if they are not footage of their own and are skipped."""
    ambiguity: str = ""
    """The message that says which option to give, if such names are too ambiguous to count the files."""
    is_clip: bool = False
    """Whether such files are cut from the recorder's continuous footage, from a little before their time."""
    has_utc_date: bool = False
    """Whether the date is UTC's, though the time of day is in the recorder's zone."""

    @property
    def is_rough(self) -> bool:
        """Whether the time is an event's, around which the recorder has added some seconds."""
        return self.is_end or self.is_clip


# These messages tell the user which option resolves an ambiguous path.
WHICH_CAMERA = "say where it stands with --name-format, like %Y%m%d_%H%M%S_{camera}, or put * if it does not"
WORDS_AFTER = f"the words after the time may name a camera: {WHICH_CAMERA}"
NUMBERED_FOLDER = "its folder may be a camera or an hour: give --name-format, like %Y-%m-%d/{camera}/%H%M%S"
EVENT_ID = "ZoneMinder's event id is no time: choose its Deep storage scheme, or give one file with --start"
OFFSET_OR_END = "the number after the time may be an offset: give --name-format, with %z for it or else *"

_DAY = r"20\d\d-\d\d-\d\d"
_EXPORT_ID = r"(\d{8}_\d{6}-\d{8}_\d{6}_\w{6}|(?=\d*[a-z])[a-z\d]{6})"
_VIDEO = r"-video(\.\w+)?"  # From 1.38, ZoneMinder adds the codec.
_TIER = r"(?<=/)(tier\d+/)?"  # Viseron moves files from one tier of storage to the next.
LAYOUTS = (
    Layout("Frigate", rf"(?<=/){DATE}/(?P<H>\d\d)/(?P<camera>[^/]+)/(?P<M>\d\d)\.(?P<S>\d\d)", UTC),
    Layout(
        "Frigate",
        r"(?<=/)(previews/[^/]+/[\d.]+-[\d.]+|clips/[^/]+-\d{10}\.\d+-\w{6})",
        skipped="Frigate's previews and clips",
    ),
    Layout("Frigate", rf"(?<=/)exports/[^/]+_{_EXPORT_ID}", skipped="Frigate's exports"),
    Layout("Frigate", r"(?<=/)_replay_[^/]+", skipped="Frigate's replays"),
    Layout(
        "Reolink",
        rf"(Mp4Record/{_DAY}/)?(?<=/)Rec(M|(?P<sub>S))\w\w_(?P<summer>(DST)?){DATE}_{CLOCK}_\d{{6}}_\w+",
    ),
    Layout("MediaMTX", rf"(?<=/){DATE}_{CLOCK}-(?P<f>\d{{6}})(?P<z>Z|[+-]\d{{4}})?"),
    Layout("UniFi Protect's downloader", rf"(?<= - ){DATE} - {CLOCK}(?P<z>[+-]\d{{4}})"),
    Layout(
        "unifi-protect-backup", rf"{_DAY}/{DATE}T{CLOCK} (motion|ring|smart\w+)( \([^/]*\))?", is_end=True
    ),
    Layout(
        "ZoneMinder", rf"(events/)?(?P<camera>[^/]+)/(?P<y>\d\d)/(?P<m>\d\d)/(?P<d>\d\d)/{CLOCK}/\d+{_VIDEO}"
    ),
    Layout("ZoneMinder", rf"({_DAY}/)?(?<=/)(?P<id>\d+)/(?P=id){_VIDEO}", ambiguity=EVENT_ID),
    Layout("ZoneMinder", r"(?<=\d/)incomplete(\.\w+)?", skipped="ZoneMinder's unfinished events"),
    Layout("Viseron", rf"{_TIER}segments/(?P<camera>[^/]+)/{UNIX}"),
    Layout(
        "Viseron",
        rf"{_TIER}event_clips/(?P<camera>[^/]+)/{DATE}/(?P<H>[0-2]\d)[-_.:]?(?P<M>\d\d)[-_.:]?(?P<S>\d\d)",
        is_clip=True,
        has_utc_date=True,
    ),
    Layout("Synology", rf"-?\d{{8}}-\d{{6}}-{UNIX}(-\d+)?"),
    Layout("Dahua", rf"(?P<camera>[^/]*_ch\d+)_(main|(?P<sub>extra\d?|sub))_{DATE}{CLOCK}_\d{{14}}"),
    Layout("Dahua", rf"{DATE}/(?P<camera>\d{{3}})/dav/\d\d/{CLOCK}-[^/]+"),
    Layout("Motion", rf"(?<=/)\d+-(?=\d{{14}}){DATE}{CLOCK}"),
    Layout("Wyze", rf"(record/)?{DATE}/(?P<H>[0-2]\d)/(?P<M>[0-5]\d)"),
    Layout("Xiaomi", rf"(?<=/)\d\dM\d\dS_{UNIX}"),
    Layout("Pixel phones", rf"(?<=/)PXL_{DATE}_{CLOCK}(?P<f>\d{{3}})[^/]*", UTC),
    Layout("other phones", rf"(?<=/)(VID|IMG|MOV)_({DATE}_{CLOCK}[^/]*|\d{{4}})"),
    Layout("", rf"{DATE}T(?P<H>\d\d)[-.:]?(?P<M>\d\d)[-.:]?(?P<S>\d\d)(?P<z>-\d{{4}})(?!\d)[^/]*"),
    Layout("", rf"{DATE}[-_. ]*{CLOCK}-(0[1-9]|1[0-2])[03]0", ambiguity=OFFSET_OR_END),
)
"""The known layouts, in the order in which they are tried."""

_CHANNEL = re.compile(r"(?<![a-z])(ch|channel|cam|camera)[-_ ]?(\d{1,3})(?!\d)", re.IGNORECASE)
"""Matches a channel's number, such as `ch2` or `camera_03`."""
_WORD = re.compile(r"(?<![^\W_])(?!(?:UTC|GMT|[AP]M)\b)[^\W\d_]{2,}(?![^\W_])")
"""Matches a word of two or more letters, other than UTC, GMT, AM and PM."""
_DATED = re.compile(
    r"^20\d\d$|(?<!\d)(20\d\d[-_.]?[01]\d([-_. ]?\d\d){0,4}([AP]M)?|\d\d?[-_.]\d\d?[-_.]20\d\d)(?!\d)"
)
"""Matches a year or a date in a folder's name."""
_STORAGE = re.compile(r"recordings|New|Stored|Aux ?\d+")
"""Folders that say where a recorder keeps its files for now. All but the first are Blue Iris's."""
_DIGIT, _BLANK = "\0\1"
"""Placeholders for the digits and the other characters that a pattern has matched, which keep the rest of
the path in position."""
_EDGES = "-_ .,"
"""The punctuation that is stripped from the ends of the parts of a label."""


class Reading(NamedTuple):
    """What a path says about a recording."""

    label: str
    """The camera's name according to the path inside the archive's folder, or else that folder's name."""
    is_only_camera: bool
    """Whether the path has nothing that would tell this camera from another."""
    is_word: bool
    """Whether the label is only a word in the file's name, such as a one-camera recorder may put there."""
    layout: Layout
    moments: dict[str, datetime]
    """The times that the name can mean, as `stamps.moments_of` returns them."""
    rest: str = ""
    """The text that follows the time."""
    is_sub: bool = False
    """Whether the file is a sub-stream."""
    is_summer: bool | None = None
    """Whether the name says that summer time was in force, or None if its layout does not say."""
    ambiguity: str = ""
    """The message that says which option to give, if the path is ambiguous."""


def read_path(path: PurePath, root: PurePath, own_pattern: str | None = None) -> Reading:
    """Return what a path says about its recording's camera and time.

    path:        the recording's absolute path
    root:        the absolute path of the archive's folder, or of the recording if it was given alone
    own_pattern: the user's layout, from `stamps.name_format`, in place of the known ones
    """
    text, is_alone = path.with_suffix("").as_posix(), path == root
    inside = len((root.parent if is_alone else root).as_posix().rstrip("/")) + 1
    # A file that is given alone is footage, whatever it is called.
    layout, match = _match(text, path.suffix, len(text) if is_alone else inside, own_pattern)
    if match is None:  # Such files are told apart by a counter.
        is_channel = any(found.end() == len(text) for found in _CHANNEL.finditer(text))
        named = text if is_alone or is_channel else re.sub(r"\d+( ?\(\d+\))?$", "", text)
        return _reading(named, inside, layout, {})
    groups, rest, ambiguity = match.groupdict(), text[match.end() :], layout.ambiguity
    can_skip_network = not (layout.recorder or own_pattern)
    start, stop = match.span("camera") if groups.get("camera") else (match.start(),) * 2
    # A number that is given as the camera is not to be taken for the hour of the date before it.
    blanked = re.sub(r"[^/\d]" if can_skip_network or start == stop else "[^/]", _BLANK, text)
    blanked = re.sub(r"\d", _DIGIT, blanked)
    named = text[: match.start()] + blanked[match.start() : start] + text[start:stop] + blanked[stop:]
    if can_skip_network and (channel := _CHANNEL.search(rest)):
        named += f" {channel[1]}{channel[2]}"
    elif can_skip_network and _WORD.search(rest) and not _unblanked(named.rpartition("/")[2]):
        named, ambiguity = (f"{named} {rest}", ambiguity) if is_alone else (named, WORDS_AFTER)
    reading = _reading(named, inside, layout, moments_of(match, layout.zone))
    summer = bool(groups["summer"]) if "summer" in groups else None
    return reading._replace(
        rest=rest, is_sub=bool(groups.get("sub")), is_summer=summer, ambiguity=ambiguity or reading.ambiguity
    )


def names_camera(reading: Reading) -> bool:
    """Return whether the `reading`'s label is surely a camera's, by a known recorder or a channel number."""
    return bool(reading.layout.recorder or _CHANNEL.search(reading.label))


def words_of(text: str) -> set[str]:
    """Return the runs of letters and digits in `text`, case-folded."""
    return set(re.findall(r"[^\W_]+", text.casefold()))


def fitted(name: str) -> str:
    """Return `name` made printable and short enough for a camera's id.

    A name that is cut short ends in a hash, so that different names stay different.
    """
    name = " ".join("".join(letter if letter.isprintable() else "?" for letter in name).split())
    name = unicodedata.normalize("NFC", name)
    mark = hashlib.sha256(name.encode()).hexdigest()[:6]
    return name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 7]}~{mark}"


@cache
def _schemes(own_pattern: str | None) -> list[tuple[Layout, re.Pattern[str]]]:
    """Return the layouts with their compiled patterns, in the order in which they are tried.

    With a pattern of the user's own, only the known layouts of skipped files remain.
    """
    known = [(each, f"{each.pattern}$") for each in LAYOUTS if each.skipped or not own_pattern]
    plain = [
        (Layout("", each), rf"(?<!\d){each}(?=[^/]*$)") for each in ([own_pattern] if own_pattern else PLAIN)
    ]
    return [(layout, re.compile(pattern, re.IGNORECASE)) for layout, pattern in known + plain]


def _match(text: str, suffix: str, inside: int, own: str | None) -> tuple[Layout, re.Match[str] | None]:
    """Return the first layout that matches the path `text` with a valid time, and its match.

    `text` lacks the file's `suffix`, and its part inside the archive's folder begins at the index `inside`.
    `own` is the user's pattern, if any. A layout without a time needs only to match. If none matches, the
    result is an empty layout and None.
    """
    for layout, pattern in _schemes(own):
        # Skipped layouts match only inside the root, so exports count if their own folder is given.
        whole = text + suffix if own and own.lower().endswith(rf"\{suffix.lower()}(?!\d)") else text
        for match in pattern.finditer(whole, inside if layout.skipped else 0):
            if not (match.groupdict().get("M") or match.groupdict().get("s")) or moments_of(match):
                return layout, match
    return Layout("", ""), None


def _reading(named: str, inside: int, layout: Layout, moments: dict[str, datetime]) -> Reading:
    """Return the reading of `named`, which is a path with placeholders for what its layout matched.

    The part inside the archive's folder begins at the index `inside`.
    """
    *folders, stem = named.split("/")
    depth, hours = named[:inside].count("/"), {each.hour for each in moments.values() if not each.tzinfo}
    names: list[str] = []
    digits, ambiguity = 0, ""
    for folder in folders:
        name = _unblanked(_DATED.sub("", folder))
        # Folders of a year, a month, a day and an hour, in that order.
        if name.isdigit() and len(name) <= 2 and 0 < digits < len("2026030114"):
            if digits == len("20260301") and hours and int(name) not in hours and len(names) >= depth:
                ambiguity = NUMBERED_FOLDER
            name, digits = "", digits + 2
        else:
            digits = 0 if name else digits + len(re.findall(rf"[\d{_DIGIT}]", folder))
        names.append("" if _STORAGE.fullmatch(name) else name)
    above = next((name for name in reversed(names[:depth]) if name), "camera")
    own, below = _unblanked(stem), [name for name in names[depth:] if name]
    is_only_camera, is_word = not below and own in ("", above), not below and not re.search(r"\d", own)
    if below and words_of(below[-1]) <= words_of(own):
        below.pop()
    label = fitted(" ".join([*below, own]).strip() or above)
    return Reading(label, is_only_camera, is_word, layout, moments, ambiguity=ambiguity)


def _unblanked(text: str) -> str:
    """Return the text with spaces for its placeholders, and without the punctuation next to them."""
    return " ".join(part.strip(_EDGES) for part in re.split(f"[{_DIGIT}{_BLANK}]+", text)).strip()
