"""Pure shape rules over sizes, shared by every framework. One module per family of op."""
