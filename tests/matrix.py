"""Which tests are repeated on which system. docs/contributing.md explains the matrix.

A place is a folder, a file or a test under tests/, and the longest one that fits a test decides. A test that no place
fits is repeated in the whole matrix, so a new file is never left out. Slow tests and the further cases of sweeps are
most of the time, so a system repeats only those that can show something new there.
"""

from fnmatch import fnmatchcase

ALWAYS = "in every run of CI"
SLOW = "in every run of CI, but not by a plain pytest"
WHOLE = "only in the whole matrix"
NEVER = "never"

# These show how a driver takes our commands, orders its queues, and describes or refuses a kernel.
DRIVER = [
    "raw",
    "streams",
    "high/test_calling.py",
    "high/test_contexts.py",
    "high/test_driver_limits.py",
    "high/test_images.py",
    "high/test_launches.py",
    "high/test_memory.py",
    "high/test_views.py",
    "high/test_wrapping.py",
]
COMPILER = [
    "bounds/test_errors.py",
    "high/test_advice.py",
    "high/test_hazards.py",
    "high/test_reflection.py",
    "high/test_sources.py",
    "array/test_elementwise.py",
    "array/test_reductions.py::test_sums_on_both_sides_of_every_boundary",
    "examples/test_drivers.py",
    "language/test_sharing.py",
]

# It is about our Python, and builds some thousand kernels.
BESIDE_NUMPY = "array/test_beside_numpy.py::test_we_do_what_numpy_does"
# So are these. They launch only kernels of the kinds that the other tests of arrays do.
ARRAYS_IN_PYTHON = [
    *["array/test_booleans.py", "array/test_exact_integers.py", "array/test_exchange.py", "array/test_files.py"],
    *["array/test_manipulation.py", "array/test_namespace.py", "array/test_recording.py", "array/test_repeats.py"],
    "array/test_scalars.py",
]

SYSTEMS = {
    # The current PoCL, through the system's loader. It has faults of its own.
    "pocl": {
        ALWAYS: [
            *DRIVER,
            *COMPILER,
            "ecosystem/test_doctor.py",
            "faults/test_driver_faults.py",
            "faults/test_stacks.py",
        ],
        NEVER: [BESIDE_NUMPY, *ARRAYS_IN_PYTHON],
    },
    # Another compiler, no double precision, and work that starts only at a flush.
    "rusticl": {
        ALWAYS: [
            *DRIVER,
            *COMPILER,
            "ecosystem/test_doctor.py",
            "faults/test_lifetimes.py::test_work_starts_though_nobody_waits",
        ],
        # It passes, but Mesa 25 takes over a minute to compile its small kernel.
        NEVER: ["language/test_exactness.py::test_an_iterator_in_a_variable_serves_one_loop"],
    },
    # It finds stray accesses and races in the kernels that we write, and in the views that we pass.
    "sanitizer": {
        ALWAYS: [
            *["array", "examples", "high/test_views.py"],
            "language/test_sharing.py",
            "array/linalg/test_factors.py::test_each_kernel_once",
            "array/test_fft.py::test_each_way_to_read_and_write",
            "array/test_fft.py::test_several_passes_in_a_small_memory",
            "array/test_distributions.py::test_each_family_fills_just_its_numbers_and_moves_on",
            "array/test_random_orders.py::test_shapes_are_numpys",
            "array/test_statistics.py::test_medians_of_long_rows",
            "array/test_statistics.py::test_values_on_edges_have_numpys_bins",
            "array/test_statistics.py::test_weights_in_few_bins_and_in_many",
            "array/test_routines.py::test_an_infinite_tap_spoils_only_the_sums_that_have_it",
        ],
        WHOLE: [
            *["array/test_distributions.py", "array/test_random_interface.py", "array/test_random_orders.py"],
            "array/linalg",
            "array/test_statistics.py",
            *["array/test_exact_integers.py", "array/test_elements.py", "array/test_put_off_work.py"],
            "array/test_applications.py",
            *["array/test_files.py", "array/test_routines.py", "array/test_booleans.py", "array/test_repeats.py"],
            *[f"{BESIDE_NUMPY}[{topic}-float64]" for topic in ("indexing", "ufuncs")],
            "array/test_fft.py::test_the_kernels_of_large_jobs",
        ],
        # These choose their own driver, do wrong on purpose, or would take hours.
        NEVER: [
            *["raw", "bounds", "faults", "ecosystem", "test_docs.py"],
            "high/test_views.py::test_views_that_overlap_are_released_safely",
            *["array/test_fft.py", "array/test_long_convolutions.py", "array/test_programs.py", BESIDE_NUMPY],
        ],
    },
    # As a plain driver, for what the sanitizer cannot run. It is not thread-safe, so it has locks of its own.
    "oclgrind": {
        ALWAYS: ["raw", "faults/test_simulator.py", "faults/test_lifetimes.py"],
        # The sanitizer runs these on the same simulator, and the others need a driver of ordinary speed.
        NEVER: ["array", "codegen", "examples", "language", "high", "streams", "symbolic", "ecosystem", "test_docs.py"],
    },
    # Libraries, callbacks, paths, processes and the size of a `long` differ there, and the driver is Intel's.
    "windows": {
        ALWAYS: [
            "raw",
            "high/test_calling.py",
            "high/test_memory.py",
            "high/test_resources.py",
            "high/test_sources.py",
            "streams/test_futures.py",
            "ecosystem/test_commands.py",
            "ecosystem/test_processes.py",
        ],
        WHOLE: ["ecosystem/test_doctor.py", "faults/test_checked_mode.py"],
        # These need forks, signals, or packages and a NumPy that are not installed there.
        NEVER: ["array", "ecosystem", "faults", "generator", "language", "symbolic", "test_docs.py", "test_types.py"],
    },
    # The oldest and the newest Python, NumPy and pytest: conversions, protocols, frames, tasks and the plugin.
    "versions": {
        ALWAYS: [
            "high/test_calling.py",
            "high/test_memory.py",
            "high/test_values.py",
            "array/test_creation.py",
            "array/test_exchange.py::test_an_array_gives_its_bytes_but_not_its_memory",
            "array/test_exchange.py::test_resize_leaves_views_behind_only_if_told_to",
            "ecosystem/test_arrays.py",
            "ecosystem/test_pillow.py",
            "ecosystem/test_plugin.py::test_the_manuals_example_passes",
            "ecosystem/test_reprs.py",
            "streams/test_replays.py",
            "array/test_put_off_work.py",
            "array/test_repeats.py::test_results_that_are_still_held_are_not_used_again",
            "array/test_repeats.py::test_a_debugger_does_not_make_a_held_result_look_unused",
            *["language/test_places.py", "language/test_refusals.py"],
        ],
        WHOLE: [
            "array/test_indexing.py",
            "array/test_kernels.py",
            "ecosystem/test_plugin.py",
        ],
        # These are about the driver or our kernels, or need packages that are not installed there.
        NEVER: [
            "language/test_places.py::test_a_dask_worker_that_has_no_source",
            *["array", "ecosystem", "examples", "faults", "generator", "raw", "streams", "symbolic"],
            *["test_docs.py", "test_matrix.py", "test_public_names.py", "test_structure.py", "test_types.py"],
        ],
    },
}

# Patterns of tests. The last that fits decides, and one that starts with "!" leaves out. "(" stands for "[".
SLOW_TESTS = {  # besides those in a place that a system has ALWAYS
    "pocl": ["high/*", "language/*", "examples/*"],
    "rusticl": ["high/*", "language/*", "examples/*", "array/*", "!*gpu*"],
    "sanitizer": ["*"],
    "versions": ["high/*", "language/*"],
}
FURTHER_CASES = {
    # Those that are other routines or other kernels, and not only other dtypes, sizes or seeds.
    "rusticl": [
        *["array/test_elementwise.py::*", "array/test_exact_integers.py::*", "language/test_sharing.py::*"],
        *["array/test_routines.py::*", "array/test_statistics.py::*", "array/test_random.py::*"],
        *["*::test_multivariate_normal(native-*", "*::test_small_matrices(cpu-complex64-*"],
        *["*::test_each_output_has_its_own_error_bound(float32]", "!*gpu*"],
        f"{BESIDE_NUMPY}(*-float32]",  # every routine, without doubles
    ],
    # All but those that take up to a minute each there, in kernels that it has met in another case.
    "sanitizer": [
        *["*", "!array/linalg/test_functions.py::*gpu*", "!*::test_the_kernels_of_large_jobs(float64-*"],
        *["!*::test_large_matrices(gpu-*", "*::test_large_matrices(gpu-float32-eigh]"],
    ],
}


def places(system):
    return {place: when for when, listed in SYSTEMS[system].items() for place in listed}


def is_in(test, place):
    return test == place or test.startswith((f"{place}/", f"{place}::", f"{place}["))


def listed_for(system, test):
    known = places(system)
    return known.get(max((place for place in known if is_in(test, place)), key=len, default=None), WHOLE)


def never_runs(system, file):
    return listed_for(system, file) == NEVER and not any(is_in(place, file) for place in places(system))


def fits(test, patterns):
    fitting = [one for one in patterns if fnmatchcase(test.replace("[", "("), one.removeprefix("!"))]
    return bool(fitting) and not fitting[-1].startswith("!")


def when_run(test, system=None, *, once=False, slow=False, further=False):
    """When a test runs on a system, or on the default driver. It is `further` if its sweep usually leaves it out."""
    if system is None:
        return WHOLE if further else SLOW if slow else ALWAYS
    if once and system != "versions":  # Another Python is not another driver.
        return NEVER
    listed = listed_for(system, test)
    if listed != NEVER and (further or (slow and listed == WHOLE)):
        return WHOLE if fits(test, (FURTHER_CASES if further else SLOW_TESTS).get(system, [])) else NEVER
    return listed
