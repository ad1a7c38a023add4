"""pandas: data frames and series, reduced to their rows and columns."""

EXCEPTIONS = ("ValueError",)
INERT = (
    "pandas.set_option",
    "pandas.options",
    "pandas.plotting",
    *[
        f"pandas.{kind}.{name}"
        for kind in ("DataFrame", "Series")
        for name in ("plot", "hist", "info")
    ],
)
