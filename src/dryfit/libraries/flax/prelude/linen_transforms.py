"""Linen's transformations, of a module's class or of a function that takes a module first."""

import jax
from dryfit.intrinsics import export, is_unknown
from flax.internal import in_branch, is_class, with_methods, with_variable_axes
from jax.internal import scan_along


def _lifted(prefix, target, methods, lift):
    if not is_class(target):
        return lift(target)
    names = ["__call__"] if methods is None else methods
    return with_methods(target, prefix, {name: lift(getattr(target, name)) for name in names})


def _axes(axes):
    return tuple(axes) if not is_unknown(axes) and isinstance(axes, list) else axes


BROADCAST = export("flax.linen.broadcast")(None)


@export("flax.linen.scan")
def scan(target, variable_axes=None, *, in_axes=0, out_axes=0, length=None, methods=None, **rest):
    def lift(fun):
        def scanned(module, carry, *xs, **ignored):
            def step(carry, xs):
                return with_variable_axes(module, variable_axes, fun, (carry, *xs))

            return scan_along(step, carry, xs, _axes(in_axes), out_axes, length)

        return scanned

    return _lifted("Scan", target, methods, lift)


@export("flax.linen.vmap")
def vmap(
    target,
    variable_axes=None,
    split_rngs=None,
    in_axes=0,
    out_axes=0,
    axis_size=None,
    axis_name=None,
    methods=None,
    **rest,
):
    def lift(fun):
        def mapped(module, *args, **ignored):
            def one(*elements):
                return with_variable_axes(module, variable_axes, fun, elements)

            return jax.vmap(one, in_axes, out_axes, axis_name, axis_size)(*args)

        return mapped

    return _lifted("Vmap", target, methods, lift)


@export("flax.linen.{remat,checkpoint}")
def checkpoint(target, *settings, **options):
    return with_methods(target, "Checkpoint", {}) if is_class(target) else target


@export("flax.linen.jit")
def jit(target, *settings, **options):
    return with_methods(target, "Jit", {}) if is_class(target) else target


def _on_module(module, branch):
    return lambda *operands: in_branch(module, branch, operands)


@export("flax.linen.cond")
def cond(pred, true_fun, false_fun, mdl, *operands, **options):
    return jax.lax.cond(pred, _on_module(mdl, true_fun), _on_module(mdl, false_fun), *operands)


@export("flax.linen.switch")
def switch(index, branches, mdl, *operands, **options):
    return jax.lax.switch(index, [_on_module(mdl, branch) for branch in branches], *operands)
