"""Type aliases for dense and sparse arrays. Imports NumPy and SciPy only for the type checker."""

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array

    Array: TypeAlias = NDArray[Any]
    Sparse: TypeAlias = csr_array[Any, tuple[int, int]]
    Values: TypeAlias = Array | Sparse
else:
    Array = Sparse = Values = Any
