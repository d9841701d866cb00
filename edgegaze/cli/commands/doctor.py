"""This module defines `edgegaze doctor`, which checks the machine and the installation."""

import json
from typing import Annotated

import typer


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    download: Annotated[
        bool, typer.Option("--download", help="First fetch the YuNet face detector, if it is missing.")
    ] = False,
) -> None:
    """Check this machine and installation, and give the cure for each problem."""
    from edgegaze.system.checks import Level, run_checks
    from edgegaze.system.machine import read_condition, read_machine
    from edgegaze.vision import detector_file

    if download and not detector_file.is_present():
        detector_file.download()
    machine, condition = read_machine(), read_condition()
    findings = []
    for finding in run_checks(machine, condition):
        findings.append(finding)
        if not as_json:
            print(f"{finding.level:8}{finding.topic:15}{finding.text}", flush=True)
            if finding.cure:
                print(f"{'':23}-> {finding.cure}")
    problems = sum(finding.level == Level.PROBLEM for finding in findings)
    if as_json:
        facts = {"machine": machine._asdict(), "condition": condition._asdict()}
        print(json.dumps(facts | {"findings": [finding._asdict() for finding in findings]}, indent=2))
    else:
        print(f"\n{problems or 'No'} problem{'' if problems == 1 else 's'} found.")
    if problems:
        raise typer.Exit(1)
