"""What the names that a program uses say about the versions that it was written for."""

from __future__ import annotations

import ast
import re

# Each clue is a pattern over the program's import paths, its keywords (`name=`), the attributes that
# it reads (`.name`) and its strings (`'text`).
_CLUES = {
    "tensorflow": r"tensorflow\b",
    "tensorflow-1": (
        r"tensorflow\.(placeholder\w*|(Interactive)?Session|get_variable\w*|variable_scope|contrib|layers"
        r"|train\.(\w+Optimizer|Saver|import_meta_graph)|\w+_variables(_initializer)?|examples|app|flags"
        r"|random_(normal|uniform)|truncated_normal\w*|reset_default_graph|get_default_graph|log|to_float"
        r"|read_file|decode_(csv|raw)|parse_(single_)?example|train\.(shuffle_)?batch|train\.\w+_producer"
        r"|assign(_add|_sub)?|py_func|image\.resize_(images|bilinear)|Print|div|sparse_to_dense"
        r"|enable_eager_execution|set_random_seed|ConfigProto|nn\.(dynamic_rnn|rnn_cell))\b"
    ),
    "tensorflow-1.0": r"tensorflow\.(pack|unpack|mul|sub|neg|\w+_summary|merge_all_summaries)$",
    "compat-1": r"tensorflow\.compat\.v1\b",
    "tf-keras": r"tf_keras\b|'TF_USE_LEGACY_KERAS",
    "inner-keras": r"tensorflow\.(python\.|contrib\.|compat\.v.\.)?keras\b",
    "standalone-keras": r"keras\b",
    "theano": r"theano\b|'theano$",
    "keras-1": (
        r"(nb_epoch|border_mode|subsample|dim_ordering|nb_filter|samples_per_epoch|W_regularizer)="
        r"|keras\.layers\.(core\.)?Merge$|\.(set_)?image_dim_ordering$"
    ),
    "keras-2-spelling": r"(epochs|kernel_size|padding|kernel_initializer|units|filters|data_format)=",
    "keras-2.3": (
        r"keras\.(layers\.(core|convolutional|recurrent|normalization|advanced_activations|embeddings"
        r"|merge|pooling|wrappers)|engine|utils\.np_utils|optimizers\.(rmsprop|adam|sgd)|backend\.get_session)\b"
    ),
    "keras-2": (
        r"\.((fit|predict|evaluate)_generator|predict_classes)$|lr=|(tensorflow\.)?keras\."
        r"(wrappers\.scikit_learn|layers\.(experimental|DenseFeatures)|optimizers\.legacy)\b"
        r"|keras\.preprocessing\.(text|image\.ImageDataGenerator)\b"
        r"|keras\.backend\.(function|mean|sum|square|exp|shape|variable|gradients|int_shape)$"
    ),
    "keras-3": (
        r"keras_core\b|dryfit\.kit\b|(tensorflow\.)?keras\.(ops|random|config|utils\.PyDataset|_tf_keras|src\.legacy)\b"
        r"|'.*\.weights\.h5$"
    ),
}
_CONVENTIONS = {"tf": "tensorflow", "K": "keras.backend", "slim": "tensorflow.contrib.slim"}


class Clues:
    """The clues in a program. Each is looked for when it is asked about, as pins make most needless."""

    def __init__(self, tree: ast.Module) -> None:
        self.words = "\n".join(_words(tree))

    def __contains__(self, name: object) -> bool:
        return re.search(f"^(?:{_CLUES[str(name)]})", self.words, re.MULTILINE) is not None


def _words(tree: ast.Module) -> set[str]:
    words: set[str] = set()
    imported = dict(_CONVENTIONS)
    chains: list[ast.Attribute] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            chains.append(node)
        elif isinstance(node, ast.keyword):
            words.add(f"{node.arg}=")
        elif (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and "\n" not in node.value
        ):
            words.add("'" + node.value)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                words.add(start + alias.name)
                root = alias.name.partition(".")[0]
                imported[alias.asname or root] = start + (alias.name if alias.asname else root)
    for chain in chains:
        words.add("." + chain.attr)
        path, owner = "." + chain.attr, chain.value
        while isinstance(owner, ast.Attribute):
            path, owner = f".{owner.attr}{path}", owner.value
        if isinstance(owner, ast.Name) and owner.id in imported:
            words.add(imported[owner.id] + path)
    return words
