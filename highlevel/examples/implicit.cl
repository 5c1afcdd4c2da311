// The zero set of a function. A piece of a ray is passed over only once it is proved to hold no zero, so no sheet is
// too thin, and the function need not change its sign.

#include "scene.cl"
#include "affine.cl"

// These are generated from the expression, and come after this file. `shape` holds RADIUS and then its parameters.
float surface_value(float x, float y, float z, __constant float *shape);
float3 surface_gradient(float x, float y, float z, __constant float *shape);
Range surface_range(Range x, Range y, Range z, __constant float *shape);

#define RADIUS shape[0]
#define TOLERANCE 1e-5f  // A piece this short that may hold a zero is a hit.
#define STEPS 4000

float magnitude(float3 point, __constant float *shape) {
    point *= RADIUS;
    return fabs(surface_value(point.x, point.y, point.z, shape));
}

// Bounds are useless beside a pole too, but there the function falls away on both sides.
bool is_pole(float3 point, float3 direction, __constant float *shape) {
    float sizes[3];
    for (int i = 0; i < 3; i++) sizes[i] = magnitude(point + (i - 1) * 16.0f * TOLERANCE * direction, shape);
    return sizes[1] > 2.0f * sizes[0] && sizes[1] > 2.0f * sizes[2];
}

// How far the first zero is, or a negative number if there is none within `end`.
float first_zero(float3 origin, float3 direction, float end, __constant float *shape) {
    float t = 0.0f, step = 0.25f, blind = TOLERANCE;
    for (int i = 0; i < STEPS; i++) {
        if (t >= end) return -1.0f;
        step = fmin(step, end - t);
        float3 middle = origin + (t + 0.5f * step) * direction;
        float3 c = RADIUS * middle, s = RADIUS * 0.5f * step * direction;
        float e = 3.0f * ROUNDING * RADIUS;  // Without it, rounding would leave gaps between the pieces.
        Range f = surface_range(
            (Range)(c.x, s.x, e, 0.0f), (Range)(c.y, s.y, e, 0.0f), (Range)(c.z, s.z, e, 0.0f), shape);
        bool bounded = isfinite(f.center + reach(f)), passed;
        if (f.undefined > 0.0f || (bounded && fabs(f.center) > reach(f))) {
            passed = true;
            blind = TOLERANCE;
        } else if (!bounded) {
            // A pole or an overflow. The strides grow, since the second may go on for long.
            passed = step <= blind;
            if (passed) blind = fmin(2.0f * blind, 4e-3f);
        } else if (step <= TOLERANCE) {
            passed = is_pole(middle, direction, shape);
            if (!passed) return t;
        } else {
            // No zero comes before the band around the line reaches the axis.
            float u = -1.0f, width = 1.0f;
            if (fabs(f.slope) > 0.0f) {
                u = clamp((-f.center - copysign(f.error, f.slope)) / f.slope - 1e-3f, -1.0f, 1.0f);
                width = f.error / fabs(f.slope) + 2e-3f;
            }
            t += 0.5f * step * (u + 1.0f);
            step = fmax(step * fmin(width, 0.5f), 0.5f * TOLERANCE);
            continue;
        }
        if (passed) t += step;
        step *= passed ? 1.5f : 0.5f;
    }
    return t;  // So near to zero for so long, it counts as a hit.
}

bool trace(float3 origin, float3 direction, float start, float end, float spread, __constant float *shape, Hit *hit) {
    // Counting from the sphere keeps small steps from being lost beside a large distance.
    float3 entry = origin + start * direction;
    float t = first_zero(entry, direction, end - start, shape);
    if (t < 0.0f) return false;
    // At a repeated zero the gradient vanishes, but a little before it the direction is right.
    float3 normal = -direction;
    for (float back = 0.0f; back < 0.01f; back = 8.0f * back + 2.0f * TOLERANCE) {
        float3 point = RADIUS * (entry + (t - back) * direction);
        float3 rise = surface_gradient(point.x, point.y, point.z, shape);
        rise /= fmax(fabs(rise.x), fmax(fabs(rise.y), fabs(rise.z)));
        if (all(isfinite(rise))) {
            normal = normalize(rise);
            break;
        }
    }
    bool from_behind = dot(normal, direction) > 0.0f;
    hit->distance = start + t;
    hit->normal = from_behind ? -normal : normal;
    hit->blend = from_behind;
    hit->openness = 1.0f;
    hit->margin = 2e-3f;
    return true;
}

float sunlight(float3 origin, float3 direction, float start, float end, __constant float *shape) {
    return first_zero(origin + start * direction, direction, end - start, shape) < 0.0f;
}
