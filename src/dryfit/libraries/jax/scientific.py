"""`jax.scipy`: special functions, densities and linear algebra."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.jax.models import array_op, borrow
from dryfit.libraries.jax.staging import released
from dryfit.libraries.numpy import linalg
from dryfit.libraries.registry import function
from dryfit.shapes.broadcasting import broadcast, warn_of_table
from dryfit.shapes.checks import Mismatch, Undecided, require_equal, require_rank, show
from dryfit.sizes import Size
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_tensor

borrow("jax.scipy.linalg.{inv,det,svd}", "np.linalg.*")
borrow("jax.scipy.integrate.trapezoid", "np.trapezoid")


@array_op(
    "jax.scipy.special.{expit,logit,erf,erfc,erfinv,gamma,gammaln,digamma,ndtr,ndtri,log_ndtr,entr}",
    "jax.scipy.special.{i0,i0e,i1,i1e,factorial,xlogy,xlog1py,betaln,beta,gammainc,gammaincc,kl_div}",
    "jax.scipy.special.{rel_entr,betainc}",
    "jax.scipy.stats.{norm,uniform,expon,laplace,logistic,cauchy,gamma,beta,t,chi2}.{pdf,logpdf}",
    "jax.scipy.stats.norm.{cdf,logcdf,sf,ppf}",
    "jax.scipy.stats.{bernoulli,poisson,binom}.{pmf,logpmf}",
)
def pointwise(*arguments: Value, **parameters: Value) -> Tensor:
    arrays = [as_tensor(value) for value in (*arguments, *parameters.values())]
    for other in arrays[1:]:
        if arrays[0].shape and other.shape:
            warn_of_table(arrays[0].shape, other.shape)
    return broadcast_all(arrays, "float64")


@array_op("jax.scipy.stats.multivariate_normal.{pdf,logpdf}")
def joint_density(x: Tensor, mean: Tensor, cov: Tensor) -> Tensor:
    points = broadcast(x.dims, mean.dims)
    if not mean.dims or not cov.dims:
        raise Undecided

    def fault(*sizes: Size) -> Mismatch:
        message = f"the covariance {show(cov.dims)} does not suit the mean {show(mean.dims)}"
        return Mismatch("shape-mismatch", message, *sizes)

    require_rank(cov.dims, 2, None, "the covariance")
    for size in cov.dims[-2:]:
        require_equal(size, mean.dims[-1], fault)
    return Tensor(broadcast(points[:-1], cov.dims[:-2]), "float64")


@array_op("jax.scipy.linalg.{cholesky,expm}", "jax.lax.linalg.cholesky", renamed={"A": "a"})
def of_square(a: Tensor, *flags: Value, **options: Value) -> Tensor:
    return linalg.inverse(a)


@array_op("jax.scipy.linalg.cho_factor")
def factored(a: Tensor, lower: Value = False, **options: Value) -> Value:
    return linalg.inverse(a), lower


@array_op("jax.scipy.linalg.{solve,solve_triangular}")
def solved(a: Tensor, b: Tensor, *flags: Value, **options: Value) -> Tensor:
    return linalg.solve(a, b)


@array_op("jax.scipy.linalg.cho_solve")
def solved_with_factor(c_and_lower: Value, b: Tensor, **options: Value) -> Tensor:
    return linalg.solve(as_tensor(as_items(c_and_lower)[0]), b)


@array_op("jax.scipy.linalg.eigh")
def eigenpairs(a: Tensor, *, lower: Value = True, eigvals_only: bool = False) -> Value:
    return linalg.eigenvalues(a) if eigvals_only else linalg.eigenpairs(a)


@array_op("jax.scipy.linalg.block_diag")
def block_diagonal(*arrs: Tensor) -> Tensor:
    for array in arrs:
        require_rank(array.dims, 0, 2)
    blocks = [((1, 1, *array.dims))[-2:] for array in arrs]
    if not blocks:
        raise Undecided
    return Tensor([sum(block[axis] for block in blocks) for axis in (0, 1)])


@function("jax.scipy.sparse.linalg.{cg,gmres,bicgstab}")
def solved_iteratively(
    cx: Machine, A: Value, b: Value, x0: Value = None, **options: Value
) -> Value:
    """The operator is a matrix, or a function of something like `b`."""
    if isinstance(A, Tensor):
        linalg.solve(A, as_tensor(b))
    else:
        cx.call(A, (released(cx, b),))
    return released(cx, b), Unknown()
