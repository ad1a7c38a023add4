"""Functions with derivatives of their own. The rules are checked as code that nothing calls."""

from dryfit.intrinsics import export


@export("jax.{custom_vjp,custom_jvp}")
class CustomRule:
    def __init__(self, fun, nondiff_argnums=(), nondiff_argnames=()):
        self.fun = fun

    def __call__(self, /, *args, **kwargs):
        return self.fun(*args, **kwargs)

    def defvjp(self, fwd, bwd, **options):
        return None

    def defjvp(self, jvp, **options):
        return jvp

    def defjvps(self, *jvps):
        return None


@export("jax.custom_gradient")
def custom_gradient(fun):
    return lambda *args, **kwargs: fun(*args, **kwargs)[0]
