"""pandas: data frames and series, reduced to their rows and columns."""

EXCEPTIONS = ("ValueError",)
INERT = ("pandas.set_option", "pandas.options", "pandas.plotting")
