"""Small programs that the tests of every front end check."""

FAULTY = "import numpy as np\nWIDTH = 4\nw = np.zeros((WIDTH, 3))\ny = np.zeros((2, 8)) @ w\n"
CORRECT = FAULTY.replace("= 4", "= 8")
DOUBTFUL = "import numpy as np\nif flag:\n    np.zeros(2) + np.zeros(3)\n"
LIBRARY = "import numpy as np\n\n\ndef project(x):\n    return x @ np.zeros((4, 3))\n"
CALLER = "import numpy as np\nfrom library import project\nproject(np.zeros((2, 8)))\n"
