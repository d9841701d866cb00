"""This module decides which files belong to one camera, and what that camera is called.

A *label* is the camera's name according to a file's path, and a *group* is the files with one label. *Stored*
means recorded in the database by an earlier count.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise, permutations

from edgegaze.audience.archive import layouts, overlaps
from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording

Groups = dict[str, list[Recording]]
"""Files by their label, which is the camera's name according to their paths."""
COUNTER = f"the number in its name may count files or name a camera: {layouts.WHICH_CAMERA}"
"""The `problem` of a file whose label seems to be a sequence number."""


def by_label(files: Iterable[Recording]) -> Groups:
    """Return the `files` grouped by the label in their paths."""
    groups = defaultdict(list)
    for file in files:
        groups[file.reading.label].append(file)
    return dict(groups)


def refuse_counters(groups: Groups) -> None:
    """Give a `problem` to the files in `groups` whose labels seem to number files, and not cameras.

    Examples are seg1, seg2 and seg3, if each has one file and they follow one another in time.
    """
    series = defaultdict(list)
    for label, (file, *others) in groups.items():
        if not (others or file.stored or layouts.names_camera(file.reading)):
            series[re.sub(r"\d+", "", label)].append(file)
    for files in series.values():
        files.sort(key=lambda file: file.times[0])
        if len(files) > 2 and all(
            a.times[0] + a.seconds < b.times[0] + JOIN_SECONDS for a, b in pairwise(files)
        ):
            for file in files:
                file.problem = COUNTER


def merge_copies(groups: Groups) -> None:
    """Merge each of the `groups` that copies another, such as backup/door, into its original, in place.

    The files must be dated. A group is a copy if most of its files have the fingerprint and time of the
    original's. If its label only adds words to the original's, it is also a copy if it shows the original's
    pictures or was stored under the original's label.
    """
    places = {label: {(file.fingerprint, file.times[0]) for file in files} for label, files in groups.items()}
    stored = {label: {was.label for file in files for was in file.stored} for label, files in groups.items()}
    # Of two groups with equal files, the stored one stays, or else the one with the shorter label.
    labels = sorted(groups, key=lambda label: (label not in stored[label], len(label)))
    for original, copy in permutations(labels, 2):
        if original not in groups or copy not in groups:
            continue
        words, more = layouts.words_of(original), layouts.words_of(copy)
        identical = len(places[original] & places[copy])
        if more > words:
            is_copy = 2 * identical > len(places[copy]) or original in stored[copy]
            is_copy = is_copy or overlaps.are_copies(groups[original], groups[copy])
        else:  # Two cameras may write the same blank file, so a recorder's names take precedence.
            are_named = all(layouts.names_camera(groups[each][0].reading) for each in (original, copy))
            is_copy = 2 * identical > len(places[copy]) and not (are_named or more < words)
        if is_copy:
            groups[original] += groups.pop(copy)


def camera_names(
    groups: Groups, given: str | None, remembered: list[tuple[str | None, str]]
) -> dict[str, str]:
    """Return the camera's name for each label.

    A stored name stays, unless several cameras shared it or the user has given another.

    groups:     the files, by label
    given:      the name that the user gave, if any
    remembered: the (label, camera) pairs that are stored for this folder, latest first
    """
    stored = {label: {was.camera for file in files for was in file.stored} for label, files in groups.items()}
    holders = Counter(camera for cameras in stored.values() for camera in cameras)
    names: dict[str, str] = {}
    for label, files in groups.items():
        is_free = len(groups) == 1 and all(
            each != given or other in (label, None) for other, each in remembered
        )
        own = _own_name(label, files, given, is_free=is_free)
        earlier = [camera for other, camera in remembered if other == label]
        if len(stored[label]) == 1:
            earlier += [camera for camera in stored[label] if holders[camera] == 1]
        if len(groups) == len(remembered) == 1 and not re.search(r"\d", label):
            # Version 2 of the database stored no labels, and the recorder may have deleted the stored
            # files, so the stored name is matched by its words.
            words = layouts.words_of(own)
            earlier += [each for other, each in remembered if not other and layouts.words_of(each) <= words]
        taken = {*names.values(), *groups} - {label}
        fitting = (each for each in earlier if not given or f"{each} ".startswith(f"{given} "))
        names[label] = next((each for each in fitting if each not in taken), own)
    return names


def _own_name(label: str, files: list[Recording], given: str | None, *, is_free: bool) -> str:
    """Return a camera's name from its `label` and the user's name `given`, regardless of what is stored.

    The user's name is put before a subfolder's or a channel's, whether or not the archive has other cameras.
    `is_free` says that this is the archive's only label, and that no other label is stored under the name
    `given`. That name then replaces a label which is only a word in the files' names.
    """
    reading = next(file.reading for file in files if file.reading.label == label)
    if not given:
        return label
    is_the_one = reading.is_only_camera or (reading.is_word and is_free) or given == label
    return given if is_the_one else layouts.fitted(f"{given} {label}")
