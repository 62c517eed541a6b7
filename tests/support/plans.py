# SPDX-License-Identifier: GPL-3.0-or-later
"""Views of a plan, for tests that ask what a role would write and run."""


def views(plan):
    steps = plan.get("steps", [])
    files = [step.file for step in steps if step.file]
    return {
        "packages": [name for step in steps for name in step.packages],
        "write": [file for file in files if file["content"] is not None],
        "remove": [file["path"] for file in files if file["content"] is None],
        "commands": [command for step in steps for command in step.commands],
    }


def commands(plan, *words):
    """The argv of each command that holds one of the words, or of all."""
    found = [command["argv"] for command in views(plan)["commands"]]
    return [argv for argv in found if not words or set(words) & set(argv)]
