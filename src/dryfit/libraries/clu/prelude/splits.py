"""Dealing a set's examples to hosts."""

from dryfit.intrinsics import export, unknown


@export("clu.deterministic_data.get_read_instruction_for_host")
def share_of_host(split, *settings, **options):
    """It stands where the name of a split would."""
    return unknown("str")
