"""Which files are one camera's, and what that camera is called."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise, permutations

from edgegaze.audience.archive import layouts, overlaps
from edgegaze.audience.archive.recording import JOIN_SECONDS, Recording

Groups = dict[str, list[Recording]]
COUNTER = f"the number in its name may count files or name a camera: {layouts.WHICH_CAMERA}"


def by_label(files: Iterable[Recording]) -> Groups:
    groups = defaultdict(list)
    for file in files:
        groups[file.reading.label].append(file)
    return dict(groups)


def refuse_counters(groups: Groups) -> None:
    """Like seg1, seg2 and seg3, each with one file, and one after another."""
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
    """A folder such as backup/door, which holds what another holds, is no camera of its own."""
    places = {label: {(file.fingerprint, file.times[0]) for file in files} for label, files in groups.items()}
    stored = {label: {was.label for file in files for was in file.stored} for label, files in groups.items()}
    # Of two that hold the same, the stored one stays, or else the one with the shorter name.
    labels = sorted(groups, key=lambda label: (label not in stored[label], len(label)))
    for original, copy in permutations(labels, 2):
        if original not in groups or copy not in groups:
            continue
        words, more = layouts.words_of(original), layouts.words_of(copy)
        twins = len(places[original] & places[copy])
        if more > words:
            is_copy = 2 * twins > len(places[copy]) or original in stored[copy]
            is_copy = is_copy or overlaps.are_copies(groups[original], groups[copy])
        else:  # Two cameras may write the same blank file, so a recorder's word for them counts for more.
            are_named = all(layouts.names_camera(groups[each][0].reading) for each in (original, copy))
            is_copy = 2 * twins > len(places[copy]) and not (are_named or more < words)
        if is_copy:
            groups[original] += groups.pop(copy)


def camera_names(
    groups: Groups, given: str | None, remembered: list[tuple[str | None, str]]
) -> dict[str, str]:
    """By label. `remembered` has the labels and cameras that are stored for this folder, latest first.

    A stored name stays, unless it was several cameras' or the user has given another.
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
            # Schema 2 stored no labels, and the recorder may have deleted the files that it knew.
            words = layouts.words_of(own)
            earlier += [each for other, each in remembered if not other and layouts.words_of(each) <= words]
        taken = {*names.values(), *groups} - {label}
        fitting = (each for each in earlier if not given or f"{each} ".startswith(f"{given} "))
        names[label] = next((each for each in fitting if each not in taken), own)
    return names


def _own_name(label: str, files: list[Recording], given: str | None, *, is_free: bool) -> str:
    """The user's name goes before a subfolder's or a channel's, whether or not there are others tonight."""
    reading = next(file.reading for file in files if file.reading.label == label)
    if not given:
        return label
    is_the_one = reading.is_only_camera or (reading.is_word and is_free) or given == label
    return given if is_the_one else layouts.fitted(f"{given} {label}")
