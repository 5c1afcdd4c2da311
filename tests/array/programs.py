"""Ten everyday NumPy programs, written without regard to what `highlevel.array` has. Each takes its module."""

import numpy


def photograph(np):
    """Grey levels, equalisation, a blur, edges and Otsu's threshold."""
    rng = numpy.random.default_rng(0)
    rgb = np.array(rng.integers(0, 120, (48, 64, 3), dtype=numpy.uint8))
    yy, xx = np.ogrid[:48, :64]
    rgb[(yy - 20) ** 2 + (xx - 30) ** 2 < 150] += 100
    grey = (rgb @ np.array([77, 150, 29]) >> 8).astype(np.uint8)

    counts, _ = np.histogram(grey.ravel(), bins=256, range=(0, 256))
    cdf = counts.cumsum()
    table = np.round((cdf - cdf.min()) * 255 / (cdf.max() - cdf.min())).astype(np.uint8)
    equalised = table[grey]

    taps = np.array([1, 4, 6, 4, 1]) / 16
    padded = np.pad(grey.astype(float), 2, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5))
    blurred = np.einsum("ijkl,kl->ij", windows, np.outer(taps, taps))
    gy, gx = np.gradient(blurred)
    edges = np.hypot(gx, gy)

    p = counts / counts.sum()
    weight, mean = np.cumsum(p), np.cumsum(p * np.arange(256))
    with np.errstate(divide="ignore", invalid="ignore"):
        between = (mean[-1] * weight - mean) ** 2 / (weight * (1 - weight))
    between[(cdf == 0) | (cdf == grey.size)] = np.nan
    threshold = np.nanargmax(between)
    rows, columns = np.nonzero(blurred > threshold)
    crop = rgb[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    thumbnail = grey.reshape(12, 4, 16, 4).mean(axis=(1, 3))
    return equalised, np.percentile(edges, [50, 95]), threshold, np.rot90(crop), thumbnail


def spectrum(np):
    """Welch's estimate of a noisy signal's spectrum, its peaks, a filter and a delay."""
    rng = numpy.random.default_rng(1)
    rate, n = 1000.0, 2048
    t = np.arange(n) / rate
    signal = np.sin(2 * np.pi * 50 * t) + 0.5 * np.sin(2 * np.pi * 120 * t + 1) + 0.3 * t
    signal += 0.4 * np.array(rng.standard_normal(n))
    signal -= np.polyval(np.polyfit(t, signal, 1), t)

    window = np.hanning(256)
    frames = np.stack([signal[start : start + 256] for start in range(0, n - 255, 128)])
    power = (np.abs(np.fft.rfft(frames * window, axis=1)) ** 2).mean(0) / (rate * np.sum(window**2))
    frequencies = np.fft.rfftfreq(256, 1 / rate)
    decibels = 10 * np.log10(power)
    rising = np.diff(decibels) > 0
    peaks = np.where(rising[:-1] & ~rising[1:] & (decibels[1:-1] > np.median(decibels) + 10))[0] + 1

    taps = np.sinc(2 * 80 / rate * (np.arange(51) - 25)) * np.hamming(51)
    taps /= taps.sum()
    smooth = np.convolve(signal, taps, mode="same")
    crossings = np.count_nonzero(np.diff(np.signbit(smooth)))

    echo = np.roll(signal, 37)
    delay = np.correlate(echo, signal, "full").argmax() - (n - 1)
    resampled = np.interp(np.linspace(0, t[-1], 300), t, smooth)
    return frequencies[peaks], decibels, np.trapezoid(power, frequencies), crossings, delay, resampled


def clusters(np):
    """Principal components, k-means, and a vote of the nearest neighbours."""
    rng = numpy.random.default_rng(2)
    blobs = [np.array(rng.normal(centre, 1.0, (60, 5))) for centre in rng.uniform(-6, 6, (4, 5))]
    X = np.vstack(blobs)
    truth = np.repeat(np.arange(4), 60)
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)

    variances, directions = np.linalg.eigh(np.cov(X, rowvar=False))
    order = np.argsort(variances)[::-1]
    Z = X.dot(directions[:, order[:3]])

    centres = Z[[0, 70, 130, 200]].copy()
    for _ in range(20):
        distances = np.linalg.norm(Z[:, np.newaxis] - centres, axis=2)
        labels = distances.argmin(axis=1)
        moved = np.array([Z[labels == k].mean(axis=0) for k in range(4)])
        if np.allclose(moved, centres):
            break
        centres = moved
    inertia = np.sum(distances[np.arange(len(Z)), labels] ** 2)

    squares = (Z**2).sum(1)
    pairs = squares[:, None] + squares[None, :] - 2 * Z @ Z.T
    np.fill_diagonal(pairs, np.inf)
    nearest = np.argpartition(pairs, 5, axis=1)[:, :5]
    votes = np.eye(4, dtype=int)[labels[nearest]].sum(axis=1).argmax(axis=1)
    confusion = np.zeros((4, 4), dtype=int)
    np.add.at(confusion, (truth, votes), 1)
    return variances[order] / variances.sum(), labels, inertia, confusion, np.trace(confusion) / confusion.sum()


def particles(np):
    """Lennard-Jones atoms in a periodic box, by velocity Verlet."""
    rng = numpy.random.default_rng(3)
    box, dt = 5.0, 0.004
    position = (np.mgrid[0:4, 0:4, 0:4].reshape(3, -1).T + 0.5) * box / 4
    velocity = np.array(rng.normal(size=(64, 3)))
    velocity -= velocity.mean(0)
    i, j = np.triu_indices(len(position), k=1)

    def forces(position):
        d = position[i] - position[j]
        d -= box * np.rint(d / box)
        r2 = np.einsum("ij,ij->i", d, d)
        inverse6 = np.where(r2 < 2.5**2, r2**-3, 0.0)
        pair = (24 * (2 * inverse6**2 - inverse6) / r2)[:, None] * d
        force = np.zeros_like(position)
        np.add.at(force, i, pair)
        np.subtract.at(force, j, pair)
        return force, 4 * np.sum(inverse6**2 - inverse6), np.sqrt(r2)

    force, potential, r = forces(position)
    energies, t = [], 0.0
    for _ in range(15):
        velocity += 0.5 * dt * force
        position = np.mod(position + dt * velocity, box)
        force, potential, r = forces(position)
        velocity += 0.5 * dt * force
        energies.append(potential + 0.5 * np.sum(velocity**2))
        t += dt
    counts, edges = np.histogram(r, bins=20, range=(0, box / 2))
    radial = counts / (4 / 3 * np.pi * np.diff(edges**3))
    spin = np.cross(position - position.mean(0), velocity).sum(axis=0)
    return position, np.array(energies), np.ptp(np.array(energies)), radial, spin


def options(np):
    """Correlated price paths, options on them, and a portfolio's risk."""
    rng = numpy.random.default_rng(4)
    paths, steps, rate, strike = 1000, 12, 0.03, 100.0
    dt = 1 / steps
    volatility = np.array([0.2, 0.3, 0.25])
    correlation = np.array([[1, 0.5, 0.2], [0.5, 1, 0.3], [0.2, 0.3, 1]])
    z = np.array(rng.standard_normal((paths // 2, steps, 3)))
    z = np.concatenate([z, -z]) @ np.linalg.cholesky(correlation).T
    returns = (rate - volatility**2 / 2) * dt + volatility * np.sqrt(dt) * z
    prices = 100 * np.exp(np.insert(returns.cumsum(axis=1), 0, 0.0, axis=1))
    basket = np.average(prices, axis=2, weights=[0.5, 0.3, 0.2])

    asian = np.exp(-rate) * np.maximum(basket[:, 1:].mean(axis=1) - strike, 0)
    barrier = np.exp(-rate) * np.clip(basket[:, -1] - strike, 0, None) * (basket < 130).all(axis=1)

    cash = np.maximum(strike - basket[:, -1], 0)
    for step in range(steps - 1, 0, -1):  # An American put, after Longstaff and Schwartz.
        cash *= np.exp(-rate * dt)
        now = strike - basket[:, step]
        live = np.flatnonzero(now > 0)
        basis = np.vander(basket[live, step] / strike, 3)
        fit = np.linalg.lstsq(basis, cash[live], rcond=None)[0]
        stop = live[now[live] > basis @ fit]
        cash[stop] = now[stop]

    loss = basket[:, 0] - basket[:, -1]
    at_risk = np.quantile(loss, 0.95)
    drawdown = (1 - basket / np.maximum.accumulate(basket, axis=1)).max(axis=1)
    summary = f"{asian.mean():.2f} +- {asian.std(ddof=1) / np.sqrt(paths):.2f}"
    risk = at_risk, loss[loss >= at_risk].mean(), np.median(drawdown)
    return summary, barrier.mean(), cash.mean(), risk, np.corrcoef(returns.reshape(-1, 3).T)


def sparse(np):
    """Assemble a stiffness matrix in compressed rows, and solve by preconditioned conjugate gradients."""
    rng = numpy.random.default_rng(5)
    side = 12
    n = side * side
    node = np.arange(n).reshape(side, side)
    a = np.r_[node[:, :-1].ravel(), node[:-1].ravel()]
    b = np.r_[node[:, 1:].ravel(), node[1:].ravel()]
    k = np.array(rng.uniform(0.5, 2.0, a.size))
    rows = np.concatenate([a, b, a, b, node.flatten()])
    columns = np.concatenate([a, b, b, a, node.flatten()])
    values = np.hstack([k, k, -k, -k, np.full(n, 0.5)])

    order = np.lexsort((columns, rows))
    rows, columns, values = rows[order], columns[order], values[order]
    first = np.flatnonzero(np.r_[True, (np.diff(rows) != 0) | (np.diff(columns) != 0)])
    rows, columns, values = rows[first], columns[first], np.add.reduceat(values, first)
    starts = np.searchsorted(rows, np.arange(n))
    diagonal = values[rows == columns]

    def times(x):
        return np.add.reduceat(values * x.take(columns), starts)

    load = np.zeros(n)
    load[[0, -1]] = 1, -1
    x, r = np.zeros(n), load.copy()
    p = z = r / diagonal
    for _ in range(200):
        q, rz = times(p), np.dot(r, z)
        alpha = rz / p.dot(q)
        x += alpha * p
        r -= alpha * q
        if np.linalg.norm(r) < 1e-11:
            break
        z = r / diagonal
        p = z + np.vdot(r, z) / rz * p
    dense = np.zeros((n, n))
    dense[rows, columns] = values
    return x, starts, np.array_equal(dense, dense.T), np.allclose(np.linalg.solve(dense, load), x)


def network(np):
    """A classifier with one hidden layer, trained by Adam in single precision."""
    rng = numpy.random.default_rng(6)
    y = np.arange(150) % 3
    radius = np.linspace(0.1, 1, 150)
    angle = y * 2.1 + radius * 3 + np.array(rng.normal(0, 0.1, 150))
    X = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)]).astype(np.float32)
    weights = {
        "W1": np.array(rng.normal(size=(2, 16)), dtype=np.float32),
        "b1": np.zeros(16, np.float32),
        "W2": np.array(rng.normal(size=(16, 3)) / 4, dtype="float32"),
        "b2": np.zeros(3, np.float32),
    }
    moments = {name: [np.zeros_like(w), np.zeros_like(w)] for name, w in weights.items()}

    def forward(X):
        hidden = np.maximum(0, np.dot(X, weights["W1"]) + weights["b1"])
        scores = hidden @ weights["W2"] + weights["b2"]
        e = np.exp(scores - scores.max(axis=1, keepdims=True))
        return hidden, e / e.sum(axis=1, keepdims=True)

    losses, step = [], 0
    for _ in range(4):
        for batch in np.array_split(np.array(rng.permutation(150)), 4):
            hidden, p = forward(X[batch])
            losses.append(float(-np.log(p[range(len(batch)), y[batch]]).mean()))
            p[np.arange(len(batch)), y[batch]] -= 1
            p /= len(batch)
            back = p.dot(weights["W2"].T)
            back[hidden <= 0] = 0
            gradients = {"W1": X[batch].T @ back, "b1": back.sum(0), "W2": hidden.T @ p, "b2": p.sum(0)}
            step += 1
            for name, g in gradients.items():
                np.clip(g, -1, 1, out=g)
                m, v = moments[name]
                m[:] = 0.9 * m + 0.1 * g
                v[...] = 0.999 * v + 0.001 * np.square(g)
                weights[name] -= 0.03 * (m / (1 - 0.9**step)) / (np.sqrt(v / (1 - 0.999**step)) + 1e-4)
    return losses, weights["W2"], np.mean(np.argmax(forward(X)[1], axis=1) == y)


def sales(np):
    """Clean a table of columns, then group, pivot, rank and join it."""
    rng = numpy.random.default_rng(7)
    shop = np.array(rng.choice([101, 205, 307, 412, 550], 500))
    day = np.array(rng.integers(0, 28, 500))
    amount = np.array(rng.lognormal(3, 0.8, 500))
    amount[np.array(rng.random(500) < 0.05)] = np.nan

    missing = np.isnan(amount).sum()
    amount = np.nan_to_num(amount, nan=np.nanmedian(amount))
    low, high = np.percentile(amount, [25, 75])
    keep = (amount < high + 3 * (high - low)) & ~np.isin(day, [6, 13])
    shop, day, amount = shop[keep], day[keep], amount[keep]

    shops, group, counts = np.unique(shop, return_inverse=True, return_counts=True)
    means = np.bincount(group, weights=amount) / counts
    largest = np.full(len(shops), -np.inf)
    np.maximum.at(largest, group, amount)
    parts = np.split(amount[np.argsort(group, kind="stable")], np.cumsum(counts)[:-1])
    medians = [np.median(part) for part in parts]

    pivot = np.zeros((shops.size, 7))
    np.add.at(pivot, (group, day % 7), amount)
    best = np.unravel_index(pivot.argmax(), pivot.shape)
    moving = np.convolve(np.bincount(day, amount, minlength=28), np.ones(7) / 7, "valid")
    band = np.digitize(amount, [10, 25, 50])
    fee = np.select([band == 0, band == 1], [0.5, 0.02 * amount], default=1.0)

    known, tax = np.array([550, 101, 412, 307, 205]), np.array([0.2, 0.1, 0.0, 0.07, 0.19])
    sorter = known.argsort()
    owed = amount * tax[sorter[np.searchsorted(known, shop, sorter=sorter)]]
    report = np.c_[shops, counts, means, largest, medians]
    return missing, report, best, moving, fee.sum(), round(owed.sum(), 2), np.setdiff1d(np.arange(28), day).tolist()


def cavity(np):
    """Flow in a box with a moving lid, by vorticity and a stream function."""
    rng = numpy.random.default_rng(8)
    n, viscosity = 24, 0.05
    x, h = np.linspace(0, 1, n, retstep=True)
    X, Y = np.meshgrid(x, x)
    psi = np.zeros((n, n))
    omega = 0.01 * np.array(rng.standard_normal((n, n)))
    dye = np.exp(-((X - 0.5) ** 2 + (Y - 0.75) ** 2) / 0.02)
    inner = np.s_[1:-1, 1:-1]

    def around(f):
        return f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2]

    t = 0
    for _ in range(10):
        for _ in range(5):
            psi[inner] = (around(psi) + h**2 * omega[inner]) / 4
        omega[0], omega[-1] = -2 * psi[1] / h**2, -2 * psi[-2] / h**2 - 2 / h
        omega[:, [0, -1]] = -2 * psi[:, [1, -2]] / h**2
        u, v = np.gradient(psi, h, axis=0), -np.gradient(psi, h, axis=1)
        dt = min(0.2 * h**2 / viscosity, 0.1 * h / max(np.abs(u).max(), abs(v).max(), 1e-9))
        for field in (omega, dye):
            fy, fx = np.gradient(field, h)
            diffusion = viscosity * (around(field) - 4 * field[inner]) / h**2
            field[inner] += dt * (diffusion - (u * fx + v * fy)[inner])
        t += dt
    row, column = divmod(int(np.argmin(psi)), n)
    mass = np.trapezoid(np.trapezoid(dye, x), dx=h)
    return psi, np.flipud(dye), t, (x[row], x[column]), mass, np.isfinite(omega).all()


def genome(np):
    """Words, reads and their coverage in a DNA sequence, and an alignment."""
    rng = numpy.random.default_rng(9)
    text = "".join(rng.choice(list("ACGT"), 3000, p=[0.3, 0.2, 0.2, 0.3]))
    code = np.zeros(256, dtype=np.uint8)
    code[np.frombuffer(b"ACGT", dtype=np.uint8)] = np.arange(4)
    bases = code[np.frombuffer(text.encode(), dtype=np.uint8)]
    complement = 3 - bases[::-1]

    words = np.lib.stride_tricks.sliding_window_view(bases, 6) @ 4 ** np.arange(5, -1, -1)
    counts = np.bincount(words, minlength=4**6)
    commonest = np.argsort(-counts, kind="stable")[:3]
    spelled = ["".join("ACGT"[(word >> shift) & 3] for shift in range(10, -1, -2)) for word in commonest]
    shared = np.intersect1d(words[:1500], words[1500:]).size
    skew = np.cumsum((bases == 2).astype(int) - (bases == 1))

    starts = np.array(rng.integers(0, 2950, 120))
    change = np.zeros(3001, dtype=np.int32)
    np.add.at(change, starts, 1)
    np.add.at(change, starts + 50, -1)
    covered = change.cumsum()[:-1] > 0
    gaps = np.argwhere(np.diff(covered, prepend=True, append=True)).reshape(-1, 2)

    a, b = bases[:20], np.delete(bases[:24], [3, 11])
    row = steps = np.arange(len(b) + 1)
    for i, base in enumerate(a, 1):  # The edit distance, a row at a time.
        row = np.append(i, np.minimum(row[1:] + 1, row[:-1] + (b != base)))
        row = np.minimum.accumulate(row - steps) + steps
    return spelled, shared, skew.argmin(), gaps, row[-1].item(), np.packbits(complement[:64] > 1)


PROGRAMS = [photograph, spectrum, clusters, particles, options, sparse, network, sales, cavity, genome]
