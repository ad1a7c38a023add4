"""Environments that are made by name."""

from dryfit.intrinsics import export, is_unknown, new_size, noted, shape_of, tensor, unknown
from gym.internal import require_action, step_length

# The length of an observation, and the number of actions or else the shape of one.
TASKS = {
    "CartPole": (4, 2),
    "MountainCar": (2, 3),
    "MountainCarContinuous": (2, (1,)),
    "Acrobot": (6, 3),
    "Pendulum": (3, (1,)),
}


class Box:
    def __init__(self, shape):
        self.shape = shape
        self.low, self.high = self.sample(), self.sample()

    def sample(self):
        return tensor(self.shape, None, "np.ndarray")


class Discrete:
    shape = ()

    def __init__(self, n):
        self.n = n

    def sample(self):
        return new_size("data", 0, self.n - 1)


class Environment:
    """`_step_length` is 5 where a reset gives a pair, 4 before that, and `None` if it is unknown."""

    def __init__(self, task, step_length):
        length, actions = TASKS[task]
        self.observation_space = Box((noted(length, f"{task} observes {length} values"),))
        if isinstance(actions, tuple):
            self.action_space = Box(actions)
        else:
            self.action_space = Discrete(noted(actions, f"{task} has {actions} actions"))
        self._step_length = step_length

    @property
    def unwrapped(self):
        return self

    def reset(self, **options):
        observation = self.observation_space.sample()
        if self._step_length == 5:
            return observation, unknown("dict")
        return observation if self._step_length == 4 and not options else unknown()

    def step(self, action):
        if isinstance(self.action_space, Discrete):
            require_action(action, self.action_space.n)
        if self._step_length is None:
            return unknown()
        ends = [unknown("bool", data=True) for _ in range(self._step_length - 3)]
        # The cost of a continuous action keeps any further axes that the action has.
        plain = isinstance(self.action_space, Discrete) or len(shape_of(action) or (0, 0)) == 1
        reward = unknown("float") if plain else unknown(data=True)
        return self.observation_space.sample(), reward, *ends, unknown("dict")


def _made(name, step_length, options):
    task = None if is_unknown(name) or not isinstance(name, str) else name.partition("-")[0]
    return Environment(task, step_length) if task in TASKS and not options else unknown()


@export("gym.make")
def make(id, render_mode=None, max_episode_steps=None, **options):
    return _made(id, step_length(), options)


@export("gymnasium.make")
def make_current(id, render_mode=None, max_episode_steps=None, **options):
    return _made(id, 5, options)
