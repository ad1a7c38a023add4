"""Functions with derivatives of their own.

A backward rule is followed where its function is differentiated; others as code that nothing calls.
"""

from dryfit.intrinsics import assuming, differ, export, fault, is_tensor, shape_of, show
from jax.internal import arrays_like, differentiating


def _require_slope_for(arg, slope):
    given, found = [shape_of(value) if is_tensor(value) else None for value in (arg, slope)]
    if given is None or found is None:
        return
    if len(given) != len(found) or True in [differ(*two) for two in zip(given, found)]:
        message = f"the backward rule gives {show(found)} for an argument of shape {show(given)}"
        fault(
            "shape-mismatch", message, slope, arg, advice="give each gradient its argument's shape"
        )


@export("jax.{custom_vjp,custom_jvp}")
class CustomRule:
    def __init__(self, fun, nondiff_argnums=(), nondiff_argnames=()):
        self.fun, self._rules = fun, None
        self._plain = not nondiff_argnums and not nondiff_argnames

    def __call__(self, /, *args, **kwargs):
        if self._rules is not None and differentiating() and not kwargs:
            assuming("the gradient passes through this call", self._check_rules, args)
        return self.fun(*args, **kwargs)

    def _check_rules(self, args):
        # The forward rule may call the function itself.
        (forward, backward), self._rules = self._rules, None
        result, kept = forward(*args)
        slopes = backward(kept, arrays_like(result))
        self._rules = forward, backward
        if isinstance(slopes, tuple) is True:
            for arg, slope in zip(args, slopes):
                _require_slope_for(arg, slope)

    def defvjp(self, fwd, bwd, symbolic_zeros=False, **options):
        if self._plain is True and symbolic_zeros is False:
            self._rules = fwd, bwd

    def defjvp(self, jvp, **options):
        return jvp

    def defjvps(self, *jvps):
        return None


@export("jax.custom_gradient")
def custom_gradient(fun):
    return lambda *args, **kwargs: fun(*args, **kwargs)[0]
