"""Solve a rotated anisotropic diffusion problem by algebraic multigrid, and print the time for set-up and solve.

An option that is not given keeps PyAMG's default. A solve that does not converge exits with an error.
"""

import argparse
import json
import math
import sys
import time

import numpy as np
import pyamg

TOLERANCE = 1e-8
MAX_ITERATIONS = 500


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thousands", type=int, default=81, help="the number of unknowns, in thousands")
    parser.add_argument("--method", choices=["aggregation", "classical", "blackbox"], default="aggregation")
    parser.add_argument("--theta", type=float, help="how strong a connection must be to count")
    parser.add_argument("--omega", type=float, help="the weight that smooths aggregation's prolongator")
    parser.add_argument("--sweep", choices=["one-way", "symmetric"], help="of Gauss-Seidel")
    parser.add_argument("--sweeps", type=int, default=1)
    parser.add_argument("--max-coarse", type=int, help="the size at which coarsening stops")
    return parser.parse_args()


def solver_settings(options: argparse.Namespace) -> dict:
    settings: dict = {}
    if options.theta is not None:
        settings["strength"] = ("classical" if options.method == "classical" else "symmetric", {"theta": options.theta})
    if options.omega is not None:
        settings["smooth"] = ("jacobi", {"omega": options.omega})
    if options.max_coarse is not None:
        settings["max_coarse"] = options.max_coarse
    if options.sweep is not None:
        # Forward before and backward after keeps the cycle symmetric, as conjugate gradients needs.
        sweeps = ("forward", "backward") if options.sweep == "one-way" else ("symmetric", "symmetric")
        for name, sweep in zip(("presmoother", "postsmoother"), sweeps, strict=True):
            settings[name] = ("gauss_seidel", {"sweep": sweep, "iterations": options.sweeps})
    return settings


def solve(matrix, right_side: np.ndarray, options: argparse.Namespace) -> np.ndarray:
    if options.method == "blackbox":
        return pyamg.solve(matrix, right_side, tol=TOLERANCE, maxiter=MAX_ITERATIONS, verb=False)
    build = pyamg.ruge_stuben_solver if options.method == "classical" else pyamg.smoothed_aggregation_solver
    solver = build(matrix, **solver_settings(options))
    return solver.solve(right_side, tol=TOLERANCE, maxiter=MAX_ITERATIONS, accel="cg")


def main() -> None:
    options = read_options()
    side = math.isqrt(1000 * options.thousands)
    stencil = pyamg.gallery.diffusion_stencil_2d(epsilon=0.01, theta=math.pi / 6, type="FE")
    matrix = pyamg.gallery.stencil_grid(stencil, (side, side), format="csr")
    right_side = np.random.default_rng(0).standard_normal(side * side)

    began = time.perf_counter()
    solution = solve(matrix, right_side, options)
    seconds = time.perf_counter() - began

    residual = np.linalg.norm(right_side - matrix @ solution) / np.linalg.norm(right_side)
    if not residual <= 10 * TOLERANCE:
        sys.exit(f"did not converge: the relative residual is {residual:.2g}")
    print(json.dumps({"seconds": seconds, "residual": residual}))


if __name__ == "__main__":
    main()
