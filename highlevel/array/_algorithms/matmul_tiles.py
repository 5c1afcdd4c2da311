"""How a matrix product is shared out: the tiles of its result, and the parts of its inner axis."""

from __future__ import annotations

from typing import NamedTuple

from .kernels import Form, pieces

# Within a part, products are added one after the other. Short parts keep the rounding errors small.
_LONGEST_PART = 1 << 14
_SHORTEST_PART = 256


class Tile(NamedTuple):
    """On a graphics card, neither side is longer than the block, and each side of a slab has a load for all of it."""

    down: int  # work-items
    across: int
    rows: int  # of each work-item
    columns: int
    slab: int  # how much of the inner axis is copied at once
    tensor_cores: int = 0  # their generation, if they do the arithmetic

    @property
    def block(self) -> int:
        return self.down * self.across

    @property
    def height(self) -> int:
        return self.down * self.rows

    @property
    def width(self) -> int:
        return self.across * self.columns


class Product(NamedTuple):
    itemsize: int  # of the sums
    batches: int
    rows: int
    columns: int
    tensor_cores: int = 0  # the generation of those that could be used

    def tiles(self, tile: Tile) -> int:
        return self.batches * pieces(self.rows, tile.height) * pieces(self.columns, tile.width)


# A graphics card's tiles. Some differ by the size of the sums.
_SMALL, _PLAIN = Tile(8, 8, 4, 4, 8), Tile(16, 16, 4, 4, 8)
_LOW, _NARROW = Tile(4, 16, 4, 4, 16), Tile(16, 4, 4, 4, 16)
_MIDDLE = {4: Tile(8, 16, 8, 4, 16), 8: Tile(8, 16, 8, 4, 8)}
_LARGE = {4: Tile(16, 16, 8, 8, 8), 8: Tile(16, 8, 8, 8, 8)}
# Those for tensor cores, each with its time for an element. The slab of that kernel is always 8.
_TENSOR = {Tile(16, 8, 8, 8, 8): 1.0, Tile(16, 8, 4, 8, 8): 1.1, Tile(16, 8, 2, 8, 8): 1.35}


def product_tile(form: Form, product: Product) -> Tile:
    if form.block < _PLAIN.block:
        return _SMALL if form.gpu else _processor_tile(form, product)
    if min(product.rows, product.columns) <= _LOW.height:
        return _LOW if product.rows <= product.columns else _NARROW
    if product.tensor_cores:
        return _tensor_tile(form, product)
    # Large tiles need fewer loads, but so many registers that a compute unit holds only two. Few may stay idle.
    large, at_once = _LARGE[product.itemsize], 2 * form.compute_units
    tiles = product.tiles(large)
    fills = tiles >= 3 * at_once or tiles >= 0.9 * at_once * pieces(tiles, at_once)
    return large if fills and min(product.rows, product.columns) > large.height // 2 else _MIDDLE[product.itemsize]


def update_tile(form: Form, product: Product) -> Tile:
    """For a product that is added to a matrix, whose inner axis is short."""
    if form.block < _PLAIN.block:
        return product_tile(form, product)
    if product.tensor_cores:
        return _tensor_tile(form, product)
    large = _LARGE[4]
    fills = product.tiles(large) >= form.compute_units and min(product.rows, product.columns) > large.height // 2
    return large if fills and product.itemsize == 4 else _PLAIN


def part_length(form: Form, product: Product, tile: Tile, inner: int) -> int:
    """Where tiles are few, parts make enough tasks. A thin tile mostly waits for memory, so it needs the most."""
    each = 16 if tile in (_LOW, _NARROW) else 6 if form.gpu and not tile.tensor_cores else 2
    enough = form.compute_units * each
    tiles = product.tiles(tile)
    parts = max(1, min(pieces(enough, tiles), inner // _SHORTEST_PART)) if 2 * tiles < enough else 1
    # The results of many parts must not take much more memory than the operands do.
    return min(pieces(inner, 32 * parts) * 32, max(_LONGEST_PART, min(product.rows, product.columns)))


def _tensor_tile(form: Form, product: Product) -> Tile:
    def time(tile: Tile) -> float:
        """That of the busiest compute unit. With only one tile it often waits."""
        return max(pieces(product.tiles(tile), form.compute_units), 1.5) * tile.height * tile.width * _TENSOR[tile]

    return min(_TENSOR, key=time)._replace(tensor_cores=product.tensor_cores)


def _processor_tile(form: Form, product: Product) -> Tile:
    # A GPU would set a slab aside for each work-item that it can hold.
    height, width, slab_bytes = (512, 256, 1024) if form.has_stacks else (32, 32, 64)
    tile = Tile(1, 1, height, width, slab_bytes // product.itemsize)
    while tile.rows > 32 and product.tiles(tile) < 2 * form.compute_units:
        tile = tile._replace(rows=tile.rows // 2)
    return tile
