"""Build the optional Cython back end from the Python sources in kernels/."""

import os
import platform
import sys
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))
from kernels.compiler.cython_renderer import render

# Without contraction into fused multiply-adds, every build gives Numba's bits.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]
FLAGS.append("--param=vect-max-version-for-alias-checks=40")  # GCC gives up on 7 arrays in a loop.
FLAGS.append("-DCYTHON_INLINE=inline __attribute__((always_inline))")  # What `@inline` asks for.
BUILDS = {"_portable": [] if sys.platform == "win32" else FLAGS}
if sys.platform != "win32" and platform.machine() == "x86_64":
    BUILDS["_avx2"] = [*FLAGS, "-mavx2", "-mpopcnt"]  # Chosen at run time, where the processor has it.


class RenderAndBuild(build_ext):
    """Render when compiling only: pip also runs this file twice just for the metadata."""

    def run(self) -> None:
        text = render()
        for extension in self.extensions:
            source = Path(self.build_temp, f"{extension.name.rpartition('.')[2]}.pyx")
            source.parent.mkdir(parents=True, exist_ok=True)
            source.write_text(text, encoding="utf-8")
            extension.sources = cythonize(Extension(extension.name, [str(source)]))[0].sources
        self.parallel = True
        super().run()


EXTENSIONS = [
    Extension(
        f"fasthc.kernels.compiler.{name}",
        sources=[],
        include_dirs=[np.get_include()],
        extra_compile_args=flags,
        optional=not os.environ.get("FASTHC_REQUIRE_CYTHON"),
    )
    for name, flags in BUILDS.items()
]

setup(
    packages=sorted({*find_packages(include=["fasthc*"]), "fasthc.kernels", "fasthc.kernels.compiler"}),
    package_dir={"fasthc": "fasthc", "fasthc.kernels": "kernels"},
    package_data={"fasthc": ["py.typed"]},
    include_package_data=False,
    ext_modules=EXTENSIONS,
    cmdclass={"build_ext": RenderAndBuild},
)
