"""What a kernel cannot do is refused at its line, with what to write. Nothing here needs a build."""

import fractions

import numpy as np
import pytest

import highlevel as hl
from tests.language.common import define

pytestmark = pytest.mark.once

# The body of `kernel(a, b, n)`, with a mark on the line that is blamed, and then words of the message.
CASES = """
values = [1, 2]  # here
=> no lists: use a tuple, or kl.private_array

a[0] = TABLE[n]  # here
=> 'TABLE' is the list [1, 2], which a kernel cannot have: use a tuple or an array

names = {1: 2}  # here
=> no dictionaries: look values up in an array

a[0] = recursive(n)
=> recursive calls itself, and a kernel has no recursion: write a loop

if n > 0:
    x = 1
a[0] = x  # here
=> 'x' may have no value here, since not every way to this line gives it one: set it before

for k in range(n):
    pass
a[0] = k  # here
=> 'k' may have no value here

for k in range(n):
    if k:
        a[k] = previous  # here
    previous = k
=> 'previous' may have no value here

for i in kl.grid(len(a) - 1):
    a[i + 1] = a[i] + 1  # here
=> step 1 of grid reads a[1], which step 0 writes, and the steps run at once. Write into a second array

for i in kl.grid(len(a)):
    a[i] = a[len(a) - 1 - i]  # here
=> step 7 of grid reads a[0], which step 0 writes

for y, x in kl.grid(b.shape):
    b[y, x] = b[x, y]  # here
=> step (1, 0) of grid reads b[0, 1], which step (0, 1) writes

for i in kl.grid(len(b)):
    if b[i, 0] > a[0]:  # here
        a[0] = b[i, 0]
=> use +=, kl.atomic_max or their like

for i in kl.grid(len(b)):
    a[0] = b[i, 0]  # here
=> writes a[0], which step

for i in kl.grid(len(a)):
    a[0] += 1
    b[0, 0] += a[0]  # here
=> reads a[0], which step

for i in kl.grid(len(b)):
    k = int(b[i, 0])
    a[k] = a[k] + 1  # here
=> data chooses the elements of 'a' that are read or written here, so one step of grid may need another's result

for i in kl.grid(len(a)):
    a[i] = a[(i - n) % len(a)]  # here
=> reads a[0], which step 0 writes

first = a[0]  # here
for i in kl.grid(len(a)):
    a[i] = a[i] - first
=> what comes before grid reads a[0], which step 0 writes

total = 0
for i in kl.grid(len(a)):
    total += a[i]  # here
=> 'total' would carry a value from one step of grid to the next, and the steps run at once: set it at the start

for i in kl.grid(len(a)):
    break  # here
=> `continue` ends this one

for i in kl.grid(len(a)):
    return  # here
=> `continue` ends this one

a[0] = 0
for i in kl.grid(len(a)):  # here
    pass
=> use two kernels

for i in kl.grid(len(a)):
    pass
a[0] = 1  # here
=> put this in a second kernel

for i in kl.grid(len(a)):
    pass
return print(a[n])  # here
=> put this in a second kernel

own = kl.private_array(1, np.float32)
for i in kl.grid(len(a)):
    own[0] += a[i]  # here
=> 'own' would carry values from one step of grid to the next, and the steps run at once: make it inside the step

for i in kl.grid(len(a)):
    own = kl.private_array(1, np.float32)
    own[0] = i
    a[0] = own[0]  # here
=> writes a[0], which step

for k in range(3):
    for i in kl.grid(len(a)):  # here
        pass
=> grid must be the loop of the kernel's own body

for i in kl.grid(by_cases(n + 9)):  # here
    a[i] = 1
=> compute it outside, and pass it in

for i in kl.grid(int(a[0])):  # here
    pass
=> compute it outside, and pass it in

for i in kl.grid(len(a)):
    kl.barrier()  # here
=> take the indices from global_id

shared = kl.local_array(n, np.float32)  # here
=> the shape of a local array must be known when the kernel is built

own = kl.private_array(1 << 20, np.float32)  # here
=> pass an array to work in

if kl.local_id() < 3:  # here
    kl.barrier()
else:
    kl.barrier()
=> end the `if` before the barrier

return a[0]  # here
=> write the result into an array

a[0] = b[0] + 1  # here
=> takes numbers, and this is an array in 'b': loop over its elements

a[0] = b.sum()  # here
=> has no attribute 'sum': loop over its elements

a[n / 2] = 1  # here
=> takes integers, and this is a Python float: use // or int()

a[0, 0] = 1  # here
=> has 1 axes, and gets 2 indices

a[0] = 1j  # here
=> take .real

a[0] = np.uint8(1) + 300  # here
=> 300 does not fit uint8

a[0] = n * 2**70  # here
=> np.uint64 goes further

x = a if n else b[0]  # here
=> is an array in 'a' on one way and an array in 'b' on another

a[0] = np.int64(n) if n else np.uint64(n)  # here
=> is a number of int64 on one way and a number of uint64 on another, and no type holds both

pairs = zip(a, b[0])
for x, y in pairs:
    a[0] = x
for x, y in pairs:  # here
    a[1] = y
=> 'pairs' holds an iterator, which goes on from where its last use left it: write the zip

first = second = reversed(a)
for x, y in zip(first, second):  # here
    b[0, 0] = x
=> 'second' holds an iterator

items = enumerate(a)
for i in kl.grid(n):
    for k, x in items:  # here
        b[i, k] = x
=> 'items' holds an iterator

items = enumerate(a)
while a[0]:
    for k, x in items:  # here
        a[0] = x
=> 'items' holds an iterator

a[0] = (a[0] if n else np.int8(n)).dtype == np.int8  # here
=> the dtype of this number depends on the way

b[:2, :2] = (1, 2), 3  # here
=> have different lengths

a[:2] = (1, 2), (3, 4)  # here
=> values on 2 axes cannot be assigned to an array in 'a'

a[0] = len(a[:: 1 << 62])  # here
=> a slice's step cannot be 4611686018427387904

a[0] = HALF == n  # here
=> a comparison in a kernel takes numbers, and this is a Fraction

a[0] += NOISY.value  # here
=> the property 'value' writes or prints: make it a method

a[0] = max(())  # here
=> max() is given no numbers

kl.atomic_compare_exchange(kl.private_array(1, np.int32), 0, 0.5, 1)  # here
=> a Python float cannot be compared with int32 in one step

kl.atomic_max(kl.private_array(1, np.uint32), 0, np.int32(-1))  # here
=> -1 does not fit uint32

x = np.zeros(3)  # here
=> kl.private_array(shape, dtype)

a[0] = nowhere  # here
=> the name 'nowhere' is not defined

try:  # here
    pass
finally:
    pass
=> test for the case with `if`

global TABLE  # here
=> write into an array
""".strip().split("\n\n")
HELPERS = """
def recursive(n):
    return 1 if n < 1 else n * recursive(n - 1)  # here
class Noisy:
    value = property(lambda self: print() or 1)
NOISY = Noisy()
"""
HELPERS += "def by_cases(n):\n" + "".join(f"    if n == {case}: return 0\n" for case in range(9)) + "    return 2\n"


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_refusals_show_the_line_and_say_what_to_write(case):
    body, words = case.split("\n=> ")
    text = HELPERS + "def kernel(a, b, n):\n" + "".join(f"    {line}\n" for line in body.splitlines())
    blamed = [line.strip() for line in text.splitlines() if "# here" in line][-1]
    launch = {"threads": 4, "block": 4} if "local_id" in body else {}
    kernel = hl.kernel(define(text, TABLE=[1, 2], HALF=fractions.Fraction(1, 2)))
    with pytest.raises(hl.BuildError) as caught:
        kernel.source(np.zeros(8, np.float32), np.zeros((4, 4), np.float32), 3, **launch)
    message = str(caught.value)
    assert message.startswith("kernel: ") and words in message and message.endswith(f"\n    {blamed}"), message


@pytest.mark.parametrize(
    "step",
    [
        "a[2 * i] = a[2 * i + 1]",
        "a[i] = a[i + n]",
        "a[0] = n",
        "a[(i - n) % 8] = a[(i - n) % 8] * 2",
        "if i == 2: a[0] = i",
        "if i: a[i] -= a[0]",
        "a[i // 2] += 1",
    ],
)
def test_steps_that_are_independent_are_not_refused(step):
    function = define(f"def kernel(a, n):\n    for i in kl.grid(n):\n        {step}")
    assert "__kernel" in hl.kernel(function).source(np.zeros(8, np.float32), 4)


def test_a_dependence_is_refused_whatever_the_calls_before():
    kernel = hl.kernel(define("def kernel(a, n):\n    for i in kl.grid(64):\n        a[(i + n) & 255] = a[i] + 1"))
    array = np.zeros(256, np.float32)
    for shift in (100, 101, 99):
        kernel.source(array, shift)
    with pytest.raises(hl.BuildError, match=r"step 1 of grid reads a\[1\]"):
        kernel.source(array, 1)


def test_wrong_calls():
    kernel = hl.kernel(define("def fill(a, value):\n    for i in kl.grid(len(a)):\n        a[i] = value"))
    by_hand = hl.kernel(define("def by_hand(a):\n    a[2 * kl.global_id()] = 1"))
    grouped = hl.kernel(define("def grouped(a):\n    a[kl.local_id()] = 1"))
    array = np.zeros(4, np.float32)
    first = hl.kernel(define("def first(a, b):\n    a[0] = b[0]"))
    masked = hl.kernel(define("def masked(a):\n    a[0] = TABLE[0]", TABLE=np.ma.array(array)))
    mixed = np.dtype([("x", "i4"), ("y", "f4")])
    summing = define(
        """
        def summing(a, total, values):
            i = kl.global_id()
            if i < len(a):
                a[i] = 0
            if i < len(values):
                kl.atomic_add(total, 0, values[i])
        """
    )
    for call, words in [
        (lambda: kernel(array), "fill takes .a, value.: missing"),
        (lambda: kernel([1.0], 2), "make an array or a tuple"),
        (lambda: kernel(np.broadcast_to(array, (4,)), 2), "read-only"),
        (lambda: kernel(np.ma.array(array), 2), "mask"),
        (lambda: masked(array), "'TABLE' has a mask"),
        (lambda: kernel(np.lib.stride_tricks.as_strided(array, (3, 2), (4, 4)), 2), "elements that overlap"),
        (lambda: first(array, array.view(np.int32)), "'a' and 'b' overlap, as float32 and as int32"),
        (lambda: hl.kernel(define("def f(a, b):\n    a[0] = b[0]['x']"))(array, array.view(mixed)), "overlap, as"),
        (lambda: hl.kernel(summing)(array, array.copy(), np.ones(9, np.float32)), "threads="),
        (lambda: by_hand(array, threads=1, offset=1 << 50), "beyond"),
        (lambda: kernel(array, 1 << 70), "64 bits"),
        (lambda: kernel(array, 2, threads=4), "neither threads nor an offset"),
        (lambda: kernel(array, 2, inplace=False), "always writes"),
        (lambda: by_hand(array), "threads="),
        (lambda: grouped(array, threads=4), "block="),
        (lambda: hl.kernel(kernel.__wrapped__, defines={"A": 1}), "defines is for a source in OpenCL C"),
    ]:
        with pytest.raises(hl.ArgumentError, match=words):
            call()
    with pytest.raises(hl.BuildError, match="takes numbers and records"):
        kernel(np.array(["text"]), 1)
