r"""Conditioning a kernel.

Let $k$ be a kernel whose Gram matrix $K$ on the points $x_1, \dots, x_n$ is invertible, and write
$k_u$ for the vector of $k(u, x_i)$. Define $\tilde{k}(u, v) = k(u, v) - k_u^\top K^{-1} k_v$.
"""

from grader import Matrix, function, written


@function()
def conditioned_gram(K: Matrix, K_ux: Matrix, K_uu: Matrix) -> Matrix:
    r"""Return the (m, m) Gram matrix of $\tilde{k}$ on points $u_1, \dots, u_m$. `K` is (n, n),
    `K_ux[i, j]` (m, n) is $k(u_i, x_j)$, and `K_uu` (m, m) is the Gram matrix of $k$ on the $u_i$.
    """


p2c_proof = written(r"Prove that $\tilde{k}$ is a positive semidefinite kernel.")
