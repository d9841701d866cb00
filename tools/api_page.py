"""Write docs/api.md from the docstrings, with griffe2md: python tools/api_page.py"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
HEADING = """# Python API

`tools/api_page.py` writes this page from the docstrings. Names that the manual does not show may change."""

# Each module's public names. A class is followed by its public members, or by * if all of them are.
PUBLIC = {
    "edgegaze": [
        "fit",
        "load",
        "Model method area report save",
        "Tracker update learn forget can_learn model advice crops head_offsets",
        "MultiTracker update is_full",
        "Gaze *",
        "Status *",
        "open_source",
        "Frame *",
        "EdgegazeError",
    ],
    "edgegaze.events": ["EventFinder *", "Event *", "Region *"],
    "edgegaze.sources": ["Source name live stills length rate dropped damaged on_idle close"],
    "edgegaze.sources.images": ["read_image"],
    "edgegaze.sources.cameras": ["list_cameras"],
    "edgegaze.calibration.samples": [
        "read_samples",
        "write_samples",
        "read_site_samples",
        "write_site_samples",
        "is_site_folder",
    ],
    "edgegaze.audience": [
        "load_site",
        "load_site_model",
        "Observer observe",
        "Observation *",
        "Watcher update pause finish",
    ],
    "edgegaze.estimators": [
        "Estimator fit predict score get_params set_params hold_one_out arrays from_arrays",
        "training_tensor",
        "MinNorm",
        "Kernel",
        "Bilinear",
        "Pca",
    ],
    "edgegaze.kernels.pupil": ["locate_pupil"],
    "edgegaze.exporters": [
        "export_library",
        "export_network_onnx",
        "export_frame_onnx",
        "export_onnx",
        "export_c",
        "onnx_session",
        "onnx_estimator",
    ],
    "edgegaze.exporters.movements": ["load_gaze", "load_events"],
    "edgegaze.sinks.base": ["Sink write_gaze write_event"],
    "edgegaze.sinks.background": ["Background"],
}


CONFIG = {
    "heading_level": 3,
    "show_root_full_path": False,
    "show_object_full_path": False,
    "show_root_members_full_path": False,
    "show_bases": False,
    "show_if_no_docstring": True,
    "members_order": "source",
    "group_by_category": False,
    "summary": False,
    "docstring_style": None,
    "line_length": 110,
}


def page() -> str:
    """Return the Markdown text of docs/api.md. This imports the modules in `PUBLIC`."""
    import griffe
    import griffe2md

    package, parts = (
        griffe.load("edgegaze", search_paths=[PAGE.parent.parent], resolve_aliases=True),
        [HEADING],
    )
    for module, entries in PUBLIC.items():
        parts.append(f"## `{module}`")
        for name, *members in map(str.split, entries):
            # Some packages export their names lazily, so only the imported object knows where it is defined.
            found = getattr(import_module(module), name)
            found = getattr(found, "py_func", found)
            thing: Any = package[f"{found.__module__}.{name}".removeprefix("edgegaze.")]
            shown = [each for each in thing.all_members if each[0] != "_"] if members == ["*"] else members
            for each in (thing, *(thing.all_members[member] for member in shown)):
                if each.docstring:
                    each.docstring.value = as_markdown(each.docstring.value)
            config: Any = (
                griffe2md.default_config | CONFIG | {"members": shown or False, "inherited_members": shown}
            )
            parts.append(griffe2md.render_object_docs(thing, config))
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(parts)).rstrip() + "\n"


def as_markdown(text: str) -> str:
    """Turn a docstring's `name: meaning` lines into a list, and its examples into blocks of code."""
    text = re.sub(r"(^>>> .*(?:\n.+)*)", r"```pycon\n\1\n```", text, flags=re.MULTILINE)
    return re.sub(r"^([a-zX_]+(?:, [a-z_]+)*): +", r"- `\1`: ", text, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
